/*
 * Joins the agent's records and the kernel's, by thread and time, into a profile.
 *
 * A kernel record must be given before the stack that answers it. Times that are passed in are
 * our CLOCK_MONOTONIC.
 */
#pragma once

#include "native/kernel_record.h"
#include "recorder/ingest/probe.h"
#include "recorder/session/plan.h"

/* Names for addresses, which are good until the next call. Each may return NULL. */
struct address_names {
    void *context;
    const char *(*native)(void *context, uint64_t address, const char **library, bool *is_cpp);
    const char *(*kernel)(void *context, uint64_t address);
};

/* Everything that it points to must outlive the join. */
struct join_setup {
    const struct plan *plan;
    const struct settings *config;
    const struct stream_hello *hello;
    struct address_names names;
    int64_t clock_offset_ns; /* the JVM's clock minus ours */
    /* Told whether a thread that slept with this sp was waiting for work. May be NULL. */
    void (*note_place)(void *context, uint64_t sp, bool idle);
    void *place_context;
};

/* NULL when memory is short. */
struct join *join_new(const struct join_setup *setup, struct profile *profile);
/* Accepts NULL. */
void join_free(struct join *join);

/* False when the record is malformed. `body` is aligned to 8 bytes. */
MUST_CHECK bool join_take_record(struct join *join, uint32_t type, const void *body, size_t size);
/* A kernel_record_taker. */
void join_take_kernel(void *context, const struct kernel_record *record);
/* Some addresses may have other names from now on. */
void join_libraries_changed(struct join *join);
/* Counts what the kernel could not record, for one of the plan's sources or for waits. */
void join_count_lost_ticks(struct join *join, size_t source, uint64_t count);
void join_count_lost_waits(struct join *join, uint64_t count);
void join_note_thresholds(struct join *join, uint64_t busy_ns, uint64_t idle_ns);

/* When the agent began to sample, or 0 before that. */
uint64_t join_start_time(const struct join *join);
uint64_t join_samples(const struct join *join);
/* Kernel records that still wait for their stacks. */
size_t join_unanswered(const struct join *join);

/* Nothing that happens after `time` belongs to the recording. */
void join_end_at(struct join *join, uint64_t time);
/* Brings the profile up to `time`, to be written; `last` when nothing more will come. */
void join_sync(struct join *join, uint64_t time, bool last);
/* After a sync: goes on in the empty `next`. */
void join_rotate(struct join *join, struct profile *next);
