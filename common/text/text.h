/* Builds a sentence or a short paragraph, a phrase at a time, without allocating. */
#pragma once

#include "common/base.h"

#include <stdarg.h>

/* A zeroed one is empty. Text that does not fit is cut, and then ends in "...". */
struct text {
    size_t length;
    char chars[4096];
};

PRINTF_LIKE(2, 3) void text_add(struct text *text, const char *format, ...);
PRINTF_LIKE(2, 0) void text_vadd(struct text *text, const char *format, va_list args);
/* Adds an item to a list: `separator` goes before it, unless the text is empty. */
PRINTF_LIKE(3, 4)
void text_add_item(struct text *text, const char *separator, const char *format, ...);

static inline void text_clear(struct text *text)
{
    text->length = 0;
    text->chars[0] = '\0';
}

/*
 * The same for a buffer of another size, which is at least 4. Writes after the first `length`
 * bytes, and returns the new length. No argument may point into the buffer.
 */
PRINTF_LIKE(4, 0)
size_t text_format_at(char *buffer, size_t size, size_t length, const char *format, va_list args);
