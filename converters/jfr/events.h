/* Finds the events of one JFR chunk, as far as they are intact, and hands them to handlers. */
#pragma once

#include "converters/jfr/values.h"

struct handler {
    const char *type;
    void (*read)(void *context, const struct record *event);
};

/* Reads the metadata, which the caller releases. False when there is none that makes sense. */
bool events_open(struct jfr_chunk *chunk);
/* The first event of a type. Its numbers can be used before the pools are indexed. */
bool events_find(struct jfr_chunk *chunk, const char *type, struct record *out);
/* The same for one after another. *at is 0 at first. */
bool events_next(struct jfr_chunk *chunk, const char *type, size_t *at, struct record *out);
/* Indexes the constant pools and counts the events, for the two functions below. */
void events_index_pools(struct jfr_chunk *chunk);
uint64_t events_count(const struct jfr_chunk *chunk, const char *type);
/* Calls the handler of each event that has one, in the file's order. A NULL type ends the table. */
void events_read(struct jfr_chunk *chunk, const struct handler *handlers, void *context);
