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
/* Adds to the end of the message, such as a fix that only the caller knows. */
PRINTF_LIKE(2, 3) void error_append(struct error *err, const char *format, ...);
/* Puts words before the message, such as the name of the file that it is about. Returns `code`. */
PRINTF_LIKE(3, 4) int error_prefix(struct error *err, int code, const char *format, ...);
