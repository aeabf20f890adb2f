/*
 * Holds the rate of kept waits, by raising their thresholds. A pool's waits for work are many and
 * long, and would push one threshold past the waits that make requests slow, so they have their
 * own.
 */
#pragma once

#include "common/base.h"

enum {
    MOST_WAITS_PER_SECOND = 2000
};

struct wait_rate {
    uint64_t per_second, least_ns;
    uint64_t busy_ns, idle_ns; /* the thresholds; idle_ns is never the lower */
    uint64_t window_start;
    uint64_t busy_kept, idle_kept; /* in this window; the caller counts them */
};

/* A rate below the most is held only as far as thinning out short and idle waits can hold it. */
struct wait_rate wait_rate_start(uint64_t per_second, uint64_t least_ns, uint64_t now);
/* True when it has set the thresholds anew, and begun another window. */
bool wait_rate_adjust(struct wait_rate *rate, uint64_t now);
