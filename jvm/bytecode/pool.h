/* A class file's constant pool, and the constants that wrapped methods need beside it. */
#pragma once

#include "jvm/bytecode/bytes.h"

/* Appended after the class's own, in this order. */
enum added_constant {
    ADDED_HELPER_NAME,
    ADDED_HELPER,
    ADDED_ENTER_NAME,
    ADDED_ENTER_DESCRIPTOR,
    ADDED_EXIT_NAME,
    ADDED_EXIT_DESCRIPTOR,
    ADDED_ENTER_SIGNATURE,
    ADDED_ENTER,
    ADDED_EXIT_SIGNATURE,
    ADDED_EXIT,
    ADDED_THROWABLE_NAME,
    ADDED_THROWABLE,
    ADDED_STACK_MAP_NAME,
    ADDED_COUNT
};

struct constant_pool {
    struct byte_reader bytes; /* all entries */
    uint32_t *offsets;        /* into `bytes`, by index; UINT32_MAX where there is no entry */
    uint32_t count;           /* as the class file counts: the last index plus one */
};

/* Returns 0, -EINVAL or -ENOMEM. Whatever it returns, the caller frees pool->offsets. */
MUST_CHECK int pool_read(struct byte_reader *in, struct constant_pool *pool);
/* The text of a Utf8 entry, or the name of a Class entry. Bad if the entry is something else. */
struct byte_reader pool_text(const struct constant_pool *pool, uint32_t index);
struct byte_reader pool_class_name(const struct constant_pool *pool, uint32_t index);

/* Write one entry each. */
void pool_put_text(struct byte_writer *out, const char *text, size_t length);
void pool_put_class(struct byte_writer *out, uint32_t name_index);
/* Writes the added constants, of which the first gets the index `first`. */
void pool_put_added(struct byte_writer *out, uint32_t first);
