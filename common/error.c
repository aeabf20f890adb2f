#include "common/error.h"

#include "common/text/text.h"

#include <string.h>

/* Formats into a copy first, so that an argument may be the previous message. */
static void format_message(struct error *err, const char *format, va_list args)
{
    struct error fresh;
    (void)text_format_at(fresh.message, sizeof fresh.message, 0, format, args);
    *err = fresh;
}

int error_set(struct error *err, int code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    format_message(err, format, args);
    va_end(args);

    char text[128];
    error_append(err, ": %s", strerror_r(-code, text, sizeof text));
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

void error_append(struct error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    (void)text_format_at(err->message, sizeof err->message, strlen(err->message), format, args);
    va_end(args);
}

int error_prefix(struct error *err, int code, const char *format, ...)
{
    struct error cause = *err;
    va_list args;
    va_start(args, format);
    format_message(err, format, args);
    va_end(args);
    error_append(err, "%s", cause.message);
    return code;
}
