#include "jvm/bytecode/bytes.h"

#include <string.h>

struct byte_reader bytes_take(struct byte_reader *in, size_t size)
{
    if (in->bad || size > in->left) {
        in->bad = true;
        in->left = 0;
        return (struct byte_reader){ .at = in->at, .bad = true };
    }
    struct byte_reader part = { .at = in->at, .left = size };
    in->at += size;
    in->left -= size;
    return part;
}

static uint32_t read_number(struct byte_reader *in, size_t size)
{
    struct byte_reader part = bytes_take(in, size);
    uint32_t value = 0;
    for (size_t i = 0; i < part.left; i++)
        value = value << 8 | part.at[i];
    return value;
}

uint32_t bytes_u1(struct byte_reader *in)
{
    return read_number(in, 1);
}

uint32_t bytes_u2(struct byte_reader *in)
{
    return read_number(in, 2);
}

uint32_t bytes_u4(struct byte_reader *in)
{
    return read_number(in, 4);
}

struct byte_reader bytes_of_text(const char *text)
{
    return (struct byte_reader){ .at = (const uint8_t *)text, .left = strlen(text) };
}

bool bytes_same(struct byte_reader a, struct byte_reader b)
{
    return !a.bad && !b.bad && a.left == b.left && memcmp(a.at, b.at, a.left) == 0;
}

bool bytes_equal(struct byte_reader in, const char *text)
{
    return bytes_same(in, bytes_of_text(text));
}

void bytes_put(struct byte_writer *out, const void *data, size_t size)
{
    if (out->full || size == 0)
        return;
    if (size > out->budget || !ARRAY_RESERVE(out->bytes, out->bytes.count + size)) {
        out->full = true;
        return;
    }
    memcpy(out->bytes.items + out->bytes.count, data, size);
    out->bytes.count += size;
    out->budget -= size;
}

void bytes_put_u1(struct byte_writer *out, uint32_t value)
{
    uint8_t byte = (uint8_t)value;
    bytes_put(out, &byte, 1);
}

void bytes_put_u2(struct byte_writer *out, uint32_t value)
{
    uint8_t pair[] = { (uint8_t)(value >> 8), (uint8_t)value };
    bytes_put(out, pair, sizeof pair);
}

void bytes_put_u4(struct byte_writer *out, uint32_t value)
{
    bytes_put_u2(out, value >> 16);
    bytes_put_u2(out, value);
}

void bytes_copy(struct byte_writer *out, struct byte_reader *in, size_t size)
{
    struct byte_reader part = bytes_take(in, size);
    bytes_put(out, part.at, part.left);
}

uint32_t bytes_copy_u2(struct byte_writer *out, struct byte_reader *in)
{
    uint32_t value = bytes_u2(in);
    bytes_put_u2(out, value);
    return value;
}

void bytes_patch_u2(struct byte_writer *out, size_t position, uint32_t value)
{
    if (out->full)
        return;
    out->bytes.items[position] = (uint8_t)(value >> 8);
    out->bytes.items[position + 1] = (uint8_t)value;
}

size_t bytes_begin_attribute(struct byte_writer *out, uint32_t name_index)
{
    bytes_put_u2(out, name_index);
    bytes_put_u4(out, 0);
    return out->bytes.count;
}

void bytes_end_attribute(struct byte_writer *out, size_t begun)
{
    uint32_t length = (uint32_t)(out->bytes.count - begun);
    bytes_patch_u2(out, begun - 4, length >> 16);
    bytes_patch_u2(out, begun - 2, length);
}
