#include "converters/jfr/bytes.h"

#include <endian.h>

void skip_varints(struct cursor *c, uint64_t count)
{
    const uint64_t low_bits = UINT64_C(0x0101010101010101);
    uint64_t word;
    while (count >= sizeof word && cursor_left(c) >= VARINT_BYTES) {
        memcpy(&word, c->at, sizeof word);
        /* A bit in each byte that ends a varint. With none, the ninth byte ends one. */
        uint64_t ends = ~le64toh(word) >> 7 & low_bits;
        c->at += ends ? sizeof word - (size_t)__builtin_clzll(ends) / 8 : VARINT_BYTES;
        count -= ends ? ends * low_bits >> 56 : 1;
    }
    for (; count && !c->bad; count--)
        get_varint(c);
}

void put_values(struct buffer *b, const uint64_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        put_varint(b, values[i]);
}

void put_string(struct buffer *b, const char *text)
{
    put_varint(b, !text ? STRING_NULL : *text ? STRING_UTF8 : STRING_EMPTY);
    if (text && *text) {
        put_varint(b, strlen(text));
        put_bytes(b, text, strlen(text));
    }
}

size_t begin_event(struct buffer *b, uint64_t type)
{
    size_t start = b->bytes.count;
    PUT_VALUES(b, 0, type);
    return start;
}

/* The size counts its own bytes, of which begin_event left one. */
void end_event(struct buffer *b, size_t start)
{
    b->failed |= !ARRAY_RESERVE(b->bytes, b->bytes.count + VARINT_BYTES);
    if (b->failed)
        return;
    size_t body = b->bytes.count - start - 1;
    uint8_t size[VARINT_BYTES];
    size_t width = 1;
    while (encode_varint(size, body + width) > width)
        width++;
    uint8_t *event = b->bytes.items + start;
    if (width > 1)
        memmove(event + width, event + 1, body);
    memcpy(event, size, width);
    b->bytes.count += width - 1;
}

void put_event(struct buffer *b, uint64_t type, const char *text, const uint64_t *values,
               size_t count)
{
    size_t start = begin_event(b, type);
    put_values(b, values, count);
    if (text)
        put_string(b, text);
    end_event(b, start);
}
