#include "profile/text_clean.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    HIGH_SURROGATE = 0xd800,
    LOW_SURROGATE = 0xdc00,
    SURROGATE_SPAN = 0x400,
    NOT_A_CODE = 0x110000,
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

/* Unlike libc's decoders, this needs no locale and lets surrogates through. */
static uint32_t utf8_get(const uint8_t *in, size_t *length)
{
    static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
    *length = 1;
    if (in[0] < 0x80)
        return in[0];
    if (in[0] < 0xc0 || in[0] > 0xf4)
        return NOT_A_CODE;
    size_t wanted = 2 + (in[0] >= 0xe0) + (in[0] >= 0xf0);
    uint32_t code = in[0] & (0x7fU >> wanted);
    for (size_t i = 1; i < wanted; i++) {
        if ((in[i] & 0xc0) != 0x80)
            return NOT_A_CODE;
        code = code << 6 | (in[i] & 0x3f);
    }
    *length = wanted;
    return code < least[wanted] ? NOT_A_CODE : code;
}

static uint32_t next_character(const uint8_t *in, size_t *length)
{
    uint32_t code = utf8_get(in, length);
    if (code - HIGH_SURROGATE >= SURROGATE_SPAN)
        return code;
    size_t more;
    uint32_t low = utf8_get(in + *length, &more) - LOW_SURROGATE;
    if (low >= SURROGATE_SPAN)
        return code;
    *length += more;
    return 0x10000 + (code - HIGH_SURROGATE) * SURROGATE_SPAN + low;
}

static bool is_harmless(uint32_t code)
{
    bool control = code < 0x20 || (code >= 0x7f && code <= 0x9f);
    bool layout = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    bool surrogate = code - HIGH_SURROGATE < 2 * SURROGATE_SPAN;
    return !control && !layout && !surrogate && code < NOT_A_CODE;
}

static bool is_plain_ascii(const char *text)
{
    while (*text >= ' ' && *text <= '~')
        text++;
    return !*text;
}

string_id text_clean(struct profile *p, const char *text)
{
    if (is_plain_ascii(text))
        return profile_string(p, text);
    char *clean = malloc(strlen(text) * strlen("\\x00") + 1);
    if (!clean) {
        p->out_of_memory = true;
        return 0;
    }
    size_t used = 0;
    size_t length;
    for (const uint8_t *in = (const uint8_t *)text; *in; in += length) {
        uint32_t code = next_character(in, &length);
        if (is_harmless(code))
            used += utf8_put(clean + used, code);
        else
            for (size_t i = 0; i < length; i++)
                used += (size_t)snprintf(clean + used, sizeof "\\x00", "\\x%02x", in[i]);
    }
    string_id id = profile_string_n(p, clean, used);
    free(clean);
    return id;
}

const char *text_of(struct profile *p, string_id id)
{
    return profile_text(p, text_clean(p, profile_text(p, id)));
}
