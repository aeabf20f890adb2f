#include "common/text/printable.h"

#include "common/text/utf8.h"

#include <string.h>

static bool is_harmless(uint32_t code, enum printable_lines lines)
{
    if (code == '\n')
        return lines == MANY_LINES;
    bool control = code < 0x20 || (code >= 0x7f && code <= 0x9f);
    bool layout = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return !control && !layout && !surrogate && code != UTF8_INVALID;
}

/* How many bytes of the text take less than `room` once they are escaped. */
static size_t part_that_fits(const char *text, size_t length, size_t room,
                             enum printable_lines lines)
{
    size_t taken = 0;
    for (size_t step; taken < length; taken += step) {
        uint32_t code = utf8_get(text + taken, length - taken, &step);
        size_t needed = is_harmless(code, lines) ? step : step * PRINTABLE_GROWTH;
        if (needed >= room)
            break;
        room -= needed;
    }
    return taken;
}

static char *put_escaped(char *out, uint8_t byte)
{
    static const char DIGITS[] = "0123456789abcdef";
    *out++ = '\\';
    *out++ = 'x';
    *out++ = DIGITS[byte >> 4];
    *out++ = DIGITS[byte & 0xf];
    return out;
}

size_t text_make_printable(char *text, size_t size, enum printable_lines lines)
{
    size_t length = utf8_from_java(text, text, strnlen(text, size - 1));
    length = part_that_fits(text, length, size, lines);

    /* Read from the buffer's end, the text stays ahead of what is written at its start. */
    const char *end = text + size;
    char *out = text;
    size_t step;
    for (const char *in = memmove(text + size - length, text, length); in < end; in += step) {
        bool harmless = is_harmless(utf8_get(in, (size_t)(end - in), &step), lines);
        for (size_t i = 0; i < step; i++) {
            if (harmless)
                *out++ = in[i];
            else
                out = put_escaped(out, (uint8_t)in[i]);
        }
    }
    *out = '\0';
    return (size_t)(out - text);
}
