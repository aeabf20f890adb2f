/*
 * Big-endian reading and writing for class files. Failure is sticky: a reader that has run out
 * gives zeros, a writer that is full drops what it gets, and the caller checks once at the end.
 */
#pragma once

#include "common/array.h"

struct byte_reader {
    const uint8_t *at;
    size_t left;
    bool bad;
};

struct byte_writer {
    ARRAY_OF(uint8_t) bytes; /* the owner frees bytes.items */
    size_t budget;           /* what may still be written; taking bytes back does not refund it */
    bool full;               /* the budget or memory ran out */
};

/* A reader of a string, without its terminator. */
struct byte_reader bytes_of_text(const char *text);
/* Returns the next `size` bytes as a reader of their own. */
struct byte_reader bytes_take(struct byte_reader *in, size_t size);
uint32_t bytes_u1(struct byte_reader *in);
uint32_t bytes_u2(struct byte_reader *in);
uint32_t bytes_u4(struct byte_reader *in);
/* Whether both are good, and their unread bytes are equal. */
bool bytes_same(struct byte_reader a, struct byte_reader b);
/* Whether the unread bytes are exactly `text`. */
bool bytes_equal(struct byte_reader in, const char *text);

void bytes_put(struct byte_writer *out, const void *data, size_t size);
void bytes_put_u1(struct byte_writer *out, uint32_t value);
void bytes_put_u2(struct byte_writer *out, uint32_t value);
void bytes_put_u4(struct byte_writer *out, uint32_t value);
/* Moves `size` bytes from the reader to the writer. */
void bytes_copy(struct byte_writer *out, struct byte_reader *in, size_t size);
/* Copies a two-byte number, and returns it. */
uint32_t bytes_copy_u2(struct byte_writer *out, struct byte_reader *in);
/* Overwrites the two bytes written at `position`. */
void bytes_patch_u2(struct byte_writer *out, size_t position, uint32_t value);

/* Starts an attribute. Pass the result to bytes_end_attribute, which fills in the length. */
size_t bytes_begin_attribute(struct byte_writer *out, uint32_t name_index);
void bytes_end_attribute(struct byte_writer *out, size_t begun);
