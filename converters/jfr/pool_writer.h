/* Notes which constants a chunk's events use, and writes their pools. */
#pragma once

#include "converters/jfr/schema.h"
#include "profile/id_table.h"

/* Start with only `profile` set. */
struct pool_writer {
    struct profile *profile;
    struct key_set threads, stacks, frames, classes, packages, symbols;
    size_t listed_frames; /* in all the stacks */
    bool failed;
};

enum {
    STATE_RUNNABLE_KEY = 1
};

/* Each returns the key that stands for the constant; 0 for no thread or no stack. */
uint64_t use_thread(struct pool_writer *pools, thread_id thread);
uint64_t use_stack(struct pool_writer *pools, stack_id stack);
uint64_t use_class(struct pool_writer *pools, string_id name);
uint64_t use_symbol(struct pool_writer *pools, string_id text);

static inline uint64_t track_key(const struct profile *p, const struct track *track)
{
    return (uint64_t)(track - p->tracks) + 1;
}

static inline uint64_t activity_key(enum activity activity)
{
    return (uint64_t)activity + 1;
}

/* Appends the event that holds the pools, and releases them. */
void put_pools(struct buffer *b, struct pool_writer *pools);
