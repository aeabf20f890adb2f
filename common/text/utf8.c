#include "common/text/utf8.h"

enum {
    HIGH_SURROGATE = 0xd800,
    LOW_SURROGATE = 0xdc00,
    SURROGATE_SPAN = 0x400,
    PAIR_LENGTH = 6,
};

size_t utf8_put(char *out, uint32_t code)
{
    static const uint8_t leads[] = { 0, 0, 0xc0, 0xe0, 0xf0 };
    size_t length = 1 + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    for (size_t i = length - 1; i > 0; i--, code >>= 6)
        out[i] = (char)(0x80 | (code & 0x3f));
    out[0] = (char)(leads[length] | code);
    return length;
}

static uint32_t get_sequence(const uint8_t *in, size_t size, size_t *length)
{
    static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
    *length = 1;
    if (in[0] < 0x80)
        return in[0];
    size_t wanted = 2 + (in[0] >= 0xe0) + (in[0] >= 0xf0);
    if (in[0] < 0xc0 || in[0] > 0xf4 || wanted > size)
        return UTF8_INVALID;
    uint32_t code = in[0] & (0x7fU >> wanted);
    for (size_t i = 1; i < wanted; i++) {
        if ((in[i] & 0xc0) != 0x80)
            return UTF8_INVALID;
        code = code << 6 | (in[i] & 0x3f);
    }
    *length = wanted;
    return code < least[wanted] || code > UTF8_INVALID ? UTF8_INVALID : code;
}

uint32_t utf8_get(const char *in, size_t size, size_t *length)
{
    const uint8_t *bytes = (const uint8_t *)in;
    uint32_t code = get_sequence(bytes, size, length);
    if (code - HIGH_SURROGATE >= SURROGATE_SPAN || *length == size)
        return code;
    size_t more;
    uint32_t low = get_sequence(bytes + *length, size - *length, &more) - LOW_SURROGATE;
    if (low >= SURROGATE_SPAN)
        return code;
    *length += more;
    return 0x10000 + (code - HIGH_SURROGATE) * SURROGATE_SPAN + low;
}

size_t utf8_from_java(char *to, const char *from, size_t size)
{
    size_t used = 0;
    for (size_t i = 0; i < size;) {
        size_t length = 1;
        uint32_t code = from[i] & 0x80 ? utf8_get(from + i, size - i, &length) : 0;
        if (length == PAIR_LENGTH) {
            used += utf8_put(to + used, code);
            i += length;
        } else {
            to[used++] = from[i++];
        }
    }
    to[used] = '\0';
    return used;
}
