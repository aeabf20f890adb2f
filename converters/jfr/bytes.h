/*
 * The bytes of the JFR format. A file is a run of chunks, each of which stands alone: a header,
 * then events that begin with their size and type. Type 0 is the metadata, which describes every
 * other type, and type 1 holds constant pools, to which events refer by key.
 */
#pragma once

#include "common/array.h"

#include <endian.h>
#include <string.h>

#define JFR_MAGIC "FLR"
/* The magic and the major version. */
#define CHUNK_START "FLR\0\0\2"
#define CHUNK_START_BYTES (sizeof CHUNK_START - 1)

/* Offsets in a chunk's header. Its numbers are big-endian. */
enum {
    HEADER_MAJOR = 4,
    HEADER_SIZE = 8,
    HEADER_POOLS = 16, /* the last event of constant pools, which leads to the others */
    HEADER_METADATA = 24,
    HEADER_START_NS = 32,
    HEADER_DURATION_NS = 40,
    HEADER_START_TICKS = 48,
    HEADER_TICKS_PER_S = 56,
    HEADER_STATE = 64, /* 0 once the chunk is finished */
    HEADER_FLAGS = 67,
    HEADER_BYTES = 68,
};

enum {
    JFR_MAJOR = 2,
    FLAG_VARINTS = 1,
    FLAG_FINAL = 2,
    EVENT_METADATA = 0,
    EVENT_POOLS = 1,
    VARINT_BYTES = 9,
};

enum string_encoding {
    STRING_NULL,
    STRING_EMPTY,
    STRING_POOLED,
    STRING_UTF8,
    STRING_UTF16,
    STRING_LATIN1,
};

static inline uint64_t header_u64(const uint8_t *header, size_t offset)
{
    uint64_t value;
    memcpy(&value, header + offset, sizeof value);
    return be64toh(value);
}

/* Reading past the end gives zeros, and sets `bad`. */
struct cursor {
    const uint8_t *at, *end;
    bool bad;
};

static inline size_t cursor_left(const struct cursor *c)
{
    return (size_t)(c->end - c->at);
}

static inline uint64_t cursor_fail(struct cursor *c)
{
    c->at = c->end;
    c->bad = true;
    return 0;
}

static inline uint8_t get_byte(struct cursor *c)
{
    return c->at < c->end ? *c->at++ : (uint8_t)cursor_fail(c);
}

/* Seven bits a byte, low bits first; a ninth byte has eight. */
static inline uint64_t get_varint(struct cursor *c)
{
    if (c->at < c->end && *c->at < 0x80)
        return *c->at++;
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 56; shift += 7) {
        uint64_t byte = get_byte(c);
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    return value | (uint64_t)get_byte(c) << 56;
}

/* Steps over them a word at a time. */
void skip_varints(struct cursor *c, uint64_t count);

/* A count of things that take at least a byte each. */
static inline uint64_t get_count(struct cursor *c)
{
    uint64_t count = get_varint(c);
    return count <= cursor_left(c) ? count : cursor_fail(c);
}

static inline void cursor_skip(struct cursor *c, size_t count)
{
    if (count <= cursor_left(c))
        c->at += count;
    else
        cursor_fail(c);
}

/* Writing with too little memory sets `failed`. Release it with free(b.bytes.items). */
struct buffer {
    ARRAY_OF(uint8_t) bytes;
    bool failed;
};

static inline void put_bytes(struct buffer *b, const void *bytes, size_t count)
{
    b->failed |= !ARRAY_RESERVE(b->bytes, b->bytes.count + count);
    if (b->failed || !b->bytes.items || !count)
        return;
    memcpy(b->bytes.items + b->bytes.count, bytes, count);
    b->bytes.count += count;
}

static inline size_t encode_varint(uint8_t out[VARINT_BYTES], uint64_t value)
{
    size_t count = 0;
    for (; value >= 0x80 && count < VARINT_BYTES - 1; value >>= 7)
        out[count++] = (uint8_t)(value | 0x80);
    out[count++] = (uint8_t)value;
    return count;
}

static inline void put_varint(struct buffer *b, uint64_t value)
{
    b->failed |= !ARRAY_RESERVE(b->bytes, b->bytes.count + VARINT_BYTES);
    if (!b->failed)
        b->bytes.count += encode_varint(b->bytes.items + b->bytes.count, value);
}

/* Integers, booleans and keys, one after another. */
#define PUT_VALUES(buffer, ...)                                                                    \
    put_values(buffer, (const uint64_t[]){ __VA_ARGS__ },                                          \
               sizeof((const uint64_t[]){ __VA_ARGS__ }) / sizeof(uint64_t))

void put_values(struct buffer *b, const uint64_t *values, size_t count);
/* Accepts NULL. */
void put_string(struct buffer *b, const char *text);
/* Returns the event's offset, for end_event, which fills in its size. */
size_t begin_event(struct buffer *b, uint64_t type);
void end_event(struct buffer *b, size_t start);

/* Appends an event whose fields are numbers, but for a last one of text if that is not NULL. */
#define PUT_EVENT(buffer, type, text, ...)                                                         \
    put_event(buffer, type, text, (const uint64_t[]){ __VA_ARGS__ },                               \
              sizeof((const uint64_t[]){ __VA_ARGS__ }) / sizeof(uint64_t))

void put_event(struct buffer *b, uint64_t type, const char *text, const uint64_t *values,
               size_t count);
