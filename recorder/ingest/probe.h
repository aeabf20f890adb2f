/* The recorder's side of the agent's probes: it turns their records into the profile. */
#pragma once

#include "common/protocol/settings.h"
#include "common/protocol/stream.h"
#include "profile/profile.h"

struct join;
struct probe_reader;

/* A record of type STREAM_FIRST_PROBE or above. Nothing in it can be trusted. */
struct probe_record {
    uint32_t type;
    const void *body; /* aligned to 8 bytes */
    size_t size;
    /* Set for what agent_send_with_stack sent, and else 0. */
    thread_id thread;
    stack_id stack;
    bool incomplete; /* the stack does not reach its root */
};

/* From the JVM's CLOCK_MONOTONIC to the profile's time. */
uint64_t join_time(const struct join *join, uint64_t monotonic);
/* The profile's thread for one of the JVM's tids. */
thread_id join_thread_id(struct join *join, uint32_t tid);

/* Adds the tracks that `config` asks for to `profile`. NULL when memory is short. */
struct probe_reader *probe_reader_new(const struct settings *config, struct join *join,
                                      struct profile *profile);
/* Accepts NULL. */
void probe_reader_free(struct probe_reader *r);
/* False when the record is malformed, which ends the recording. */
MUST_CHECK bool probe_reader_take(struct probe_reader *r, const struct probe_record *record);
/* Allocations and lock waits so far, in all profiles. */
uint64_t probe_reader_samples(const struct probe_reader *r);
/* The profile is about to be written; `last` when nothing more will arrive. */
void probe_reader_sync(struct probe_reader *r, bool last);
/* After a sync: goes on in the empty `next`. The old profile is good until this returns. */
void probe_reader_rotate(struct probe_reader *r, struct profile *next);
