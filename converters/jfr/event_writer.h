/* Writes a profile's pauses, timed calls, requests and samples as JFR events. */
#pragma once

#include "converters/jfr/pool_writer.h"
#include "profile/served.h"

/* How much of each of the profile's lists has been written. A zeroed one is at their start. */
struct event_progress {
    size_t events[MAX_TRACKS];
    size_t pauses, safepoints, spans, unmounts;
    struct served_progress {
        size_t kept, open, legs;
    } served[SERVED_SOURCE_COUNT];
};

/*
 * Appends the events that follow `done`, and advances it. Tick 0 is at the time `origin`, and the
 * profile's first pause has the number `first_pause`. False when it stopped early, because a JFR
 * chunk should hold no more.
 */
bool put_events(struct buffer *b, struct pool_writer *pools, const struct profile *p,
                uint64_t origin, uint64_t first_pause, struct event_progress *done);
