/* Each deadlock as a cycle of threads, with the threads and the open requests that it holds up. */
#pragma once

#include "analysis/served_report.h"
#include "profile/deadlocks.h"

struct deadlock_member {
    const struct deadlocked *wait;
    string_id endpoint; /* of the open request that the thread is serving, or 0 */
};

/* The open requests of one endpoint that a deadlock holds up. */
struct held_requests {
    uint64_t count;
    string_id endpoint;
    uint64_t longest_ns;
};

struct deadlock {
    /* In the cycle each waits for the next, and the last for the first. Those behind it follow. */
    struct deadlock_member *members;
    size_t cycle_count, behind_count;
    struct window seen; /* from when the last of the cycle began to wait, to the last sighting */
    ARRAY_OF(struct held_requests) requests; /* most first */
    uint64_t request_count;
};

/* A zeroed one is empty. */
struct deadlock_report {
    ARRAY_OF(struct deadlock) list; /* those that hold up most come first */
    ARRAY_OF(struct deadlock_member) members;
};

/* Covers the view's window. False when memory is short. Release it either way. */
MUST_CHECK bool deadlock_report_build(struct deadlock_report *report, const struct evidence *e,
                                      const struct served_report *served);
void deadlock_report_release(struct deadlock_report *report);

/* The deadlock that has a thread with the same Java methods on its stack, or NULL. */
const struct deadlock *deadlock_at(const struct deadlock_report *report,
                                   const struct stack_facts *facts, stack_id stack);

/* The wait for the lock that a thread of the cycle holds: that of the thread before it. */
static inline const struct deadlocked *deadlock_held_by(const struct deadlock *d, size_t index)
{
    return d->members[(index + d->cycle_count - 1) % d->cycle_count].wait;
}

/* Whether it is known to have begun before the recording. */
static inline bool deadlock_predates(const struct deadlock *d, const struct profile *p)
{
    return d->seen.from <= p->start && window_length(d->seen);
}
