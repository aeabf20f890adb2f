/*
 * The time that a thread lost to a CPU quota. No event says so by itself: with off-CPU data a
 * throttled thread is in the run queue, and to wall sampling it looks as if it ran.
 */
#pragma once

#include "analysis/evidence.h"

/* The cause that has throttled time in it, where that is not told apart. */
static inline enum cause throttling_hides_in(enum basis basis)
{
    return basis == BASIS_WALL ? CAUSE_CPU : CAUSE_RUNQUEUE;
}

/* The part of the weight of an event of `waits`. */
uint64_t throttled_in_event(const struct evidence *e, const struct event *event);
/* Of a thread that had work throughout `w`, as it has during a call. Pauses are left out. */
uint64_t throttled_at_work(const struct evidence *e, thread_id thread, struct window w);
/* How much of that lies within one of the thread's events. */
uint64_t throttled_part(const struct evidence *e, const struct event *event, struct window w);
