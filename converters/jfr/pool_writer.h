/* Gives keys to the constants that one JFR chunk's events use, and writes their pools. */
#pragma once

#include "converters/jfr/schema.h"

struct pool_writer;

/* Keys of jdk.types.ThreadState. jfrconv takes a sample for CPU time only in STATE_DEFAULT. */
enum thread_state_key {
    STATE_DEFAULT = 1,
    STATE_RUNNABLE,
    STATE_SLEEPING,
};

/* A JFR chunk's keys are 1 + offset, and then `step` apart. A file's first chunk has FIRST_KEYS. */
struct key_series {
    uint64_t offset, step;
};

#define FIRST_KEYS ((struct key_series){ 0, 1 })

/*
 * `thread_keys` has a key for each of the profile's threads. It and `p` must outlive the pools.
 * NULL when memory is short.
 */
struct pool_writer *pool_writer_new(const struct profile *p, struct key_series keys,
                                    const uint64_t *thread_keys);
/* Accepts NULL. */
void pool_writer_free(struct pool_writer *pools);

/* Each returns the key that stands for the constant. For id 0, these two return 0. */
uint64_t use_thread(struct pool_writer *pools, thread_id thread);
uint64_t use_stack(struct pool_writer *pools, stack_id stack);
/* Gives the empty stack a key too, since jfrconv drops an event that has none. */
uint64_t use_any_stack(struct pool_writer *pools, stack_id stack);
uint64_t use_class(struct pool_writer *pools, string_id name);
uint64_t use_symbol(struct pool_writer *pools, const char *text);
uint64_t use_track_name(struct pool_writer *pools, const char *name);

static inline uint64_t activity_key(enum activity activity)
{
    return (uint64_t)activity + 1;
}

/* The keys for the JFR chunk after this one, once its pools have been written. */
struct key_series pool_writer_next_keys(const struct pool_writer *pools);
/* The sum of the depths of the stacks in use. */
size_t pool_writer_frames(const struct pool_writer *pools);
/* Appends the event that holds the pools. */
void put_pools(struct buffer *b, struct pool_writer *pools);
