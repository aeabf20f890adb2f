#include "jvm/bytecode/pool.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* The bytes after each tag (JVMS 4.4), or 0 for no such tag. */
static const uint8_t ENTRY_SIZES[] = {
    0, 2, 0, 4, 4, 8, 8, 2, 2, 4, 4, 4, 4, 0, 0, 3, 2, 4, 4, 2, 2
};

int pool_read(struct byte_reader *in, uint32_t count, struct constant_pool *pool)
{
    *pool = (struct constant_pool){ .count = count };
    if (pool->count == 0)
        return -EINVAL;
    pool->offsets = malloc(pool->count * sizeof *pool->offsets);
    if (!pool->offsets)
        return -ENOMEM;
    memset(pool->offsets, 0xff, pool->count * sizeof *pool->offsets);

    const uint8_t *start = in->at;
    uint32_t index = 1;
    while (index < pool->count) {
        pool->offsets[index] = (uint32_t)(in->at - start);
        uint32_t tag = bytes_u1(in);
        if (tag >= ARRAY_SIZE(ENTRY_SIZES) || ENTRY_SIZES[tag] == 0)
            return -EINVAL;
        bytes_take(in, tag == TAG_UTF8 ? bytes_u2(in) : ENTRY_SIZES[tag]);
        index += tag == TAG_LONG || tag == TAG_DOUBLE ? 2 : 1;
    }
    pool->bytes = (struct byte_reader){ .at = start, .left = (size_t)(in->at - start) };
    return in->bad || index != pool->count ? -EINVAL : 0;
}

static struct byte_reader entry(const struct constant_pool *pool, uint32_t index, uint32_t tag)
{
    struct byte_reader in = pool->bytes;
    bytes_take(&in, index < pool->count ? pool->offsets[index] : SIZE_MAX);
    if (bytes_u1(&in) != tag)
        in.bad = true;
    return in;
}

struct byte_reader pool_text(const struct constant_pool *pool, uint32_t index)
{
    struct byte_reader in = entry(pool, index, TAG_UTF8);
    return bytes_take(&in, bytes_u2(&in));
}

struct byte_reader pool_class_name(const struct constant_pool *pool, uint32_t index)
{
    struct byte_reader in = entry(pool, index, TAG_CLASS);
    return pool_text(pool, bytes_u2(&in));
}

uint32_t pool_find_text(const struct constant_pool *pool, struct byte_reader text)
{
    for (uint32_t index = 1; index < pool->count; index++) {
        if (bytes_same(pool_text(pool, index), text))
            return index;
    }
    return 0;
}

void pool_put_text(struct byte_writer *out, const char *text, size_t length)
{
    bytes_put_u1(out, TAG_UTF8);
    bytes_put_u2(out, (uint32_t)length);
    bytes_put(out, text, length);
}

void pool_put_class(struct byte_writer *out, uint32_t name_index)
{
    bytes_put_u1(out, TAG_CLASS);
    bytes_put_u2(out, name_index);
}
