#include "common/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Formats into a copy first, so that an argument may be the previous message. */
static void format_message(struct error *err, const char *format, va_list args)
{
    struct error fresh;
    (void)vsnprintf(fresh.message, sizeof fresh.message, format, args);
    *err = fresh;
}

int error_set(struct error *err, int code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    format_message(err, format, args);
    va_end(args);

    char text[128];
    size_t used = strlen(err->message);
    (void)snprintf(err->message + used, sizeof err->message - used, ": %s",
                   strerror_r(-code, text, sizeof text));
    return code;
}

int error_say(struct error *err, int code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    format_message(err, format, args);
    va_end(args);
    return code;
}
