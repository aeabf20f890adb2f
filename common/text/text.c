#include "common/text/text.h"

#include <stdio.h>
#include <string.h>

size_t text_format_at(char *buffer, size_t size, size_t length, const char *format, va_list args)
{
    int added = vsnprintf(buffer + length, size - length, format, args);
    if (added < 0) {
        buffer[length] = '\0';
        return length;
    }
    if ((size_t)added < size - length)
        return length + (size_t)added;

    /* The dots also cover the whole of a UTF-8 character that the cut would split. */
    size_t cut = size - sizeof "...";
    for (int i = 0; i < 3 && cut > 0 && (buffer[cut] & 0xc0) == 0x80; i++)
        cut--;
    memset(buffer + cut, '.', size - 1 - cut);
    return size - 1;
}

void text_vadd(struct text *text, const char *format, va_list args)
{
    text->length = text_format_at(text->chars, sizeof text->chars, text->length, format, args);
}

void text_add(struct text *text, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    text_vadd(text, format, args);
    va_end(args);
}

void text_add_item(struct text *text, const char *separator, const char *format, ...)
{
    if (text->length)
        text_add(text, "%s", separator);
    va_list args;
    va_start(args, format);
    text_vadd(text, format, args);
    va_end(args);
}
