/* An error travels up as a sentence for the user. Only entry points print it. */
#pragma once

#include "common/base.h"

struct error {
    char message[1024];
};

/* Sets the message, followed by ": " and the text of `code` (-errno). Returns `code`. */
PRINTF_LIKE(3, 4) int error_set(struct error *err, int code, const char *format, ...);
/* Sets the message as it is, for one that gives its own cause and fix. Returns `code`. */
PRINTF_LIKE(3, 4) int error_say(struct error *err, int code, const char *format, ...);
