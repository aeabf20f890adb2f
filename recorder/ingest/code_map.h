/*
 * What the agent has said of the JVM's methods, compiled code and stubs. None of it is trusted.
 *
 * Methods and sites are kept for two periods, each ended by code_map_forget, so that the map stays
 * bounded however many classes come and go. A pointer is good until the map next changes.
 */
#pragma once

#include "common/protocol/stream.h"

struct java_method {
    const char *class_name, *name, *signature;
    bool is_native;
    const uint8_t *lines;
    size_t lines_size;
    /* The caller's cache of its names as ids of one chunk. Zeroed at first. */
    struct {
        uint32_t chunk_number, class_name, name, signature;
    } interned;
};

struct java_site {
    uint8_t level;
    bool coarse;
    size_t count;
    const uint64_t *frames; /* stream frames, innermost first */
};

struct code_map;

/* NULL when memory is short. */
struct code_map *code_map_new(uint32_t java_version);
/* Accepts NULL. */
void code_map_free(struct code_map *map);

/* Each takes a record's body, and returns 0, -EINVAL when it is malformed, or -ENOMEM. */
MUST_CHECK int code_map_add_method(struct code_map *map, const void *body, size_t size);
MUST_CHECK int code_map_add_site(struct code_map *map, const void *body, size_t size);
MUST_CHECK int code_map_add_stub(struct code_map *map, const void *body, size_t size);
void code_map_forget(struct code_map *map);

/* NULL when unknown. */
struct java_method *code_map_method(const struct code_map *map, uint64_t id);
const struct java_site *code_map_site(const struct code_map *map, uint64_t id);
const char *code_map_stub(const struct code_map *map, uint64_t address);
/* 0 when unknown. */
uint32_t code_map_line(const struct code_map *map, const struct java_method *method, uint32_t bci);
