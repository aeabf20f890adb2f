/* A class file's constant pool (JVMS 4.4). */
#pragma once

#include "jvm/bytecode/bytes.h"

enum {
    TAG_UTF8 = 1,
    TAG_LONG = 5,
    TAG_DOUBLE = 6,
    TAG_CLASS = 7,
    TAG_METHOD = 10,
    TAG_NAME_AND_TYPE = 12,
};

struct constant_pool {
    struct byte_reader bytes; /* all entries */
    uint32_t *offsets;        /* into `bytes`, by index; UINT32_MAX where there is no entry */
    uint32_t count;           /* as the class file counts: the last index plus one */
};

/* Reads the entries. Returns 0, -EINVAL or -ENOMEM; the caller always frees pool->offsets. */
MUST_CHECK int pool_read(struct byte_reader *in, uint32_t count, struct constant_pool *pool);
/* The text of a Utf8 entry, or the name of a Class entry. Bad if the entry is something else. */
struct byte_reader pool_text(const struct constant_pool *pool, uint32_t index);
struct byte_reader pool_class_name(const struct constant_pool *pool, uint32_t index);
/* The index of the first Utf8 entry with this text, or 0. */
uint32_t pool_find_text(const struct constant_pool *pool, struct byte_reader text);

/* Write one entry each. */
void pool_put_text(struct byte_writer *out, const char *text, size_t length);
void pool_put_class(struct byte_writer *out, uint32_t name_index);
