/*
 * Holds the rate of kept waits, by raising their thresholds. A pool's waits for work are many and
 * long, and would push one threshold past the waits that make requests slow, so they have their
 * own.
 */
#pragma once

#include "common/rate_limit.h"

enum {
    MOST_WAITS_PER_SECOND = 2000
};

struct wait_rate {
    uint64_t least_ns;
    uint64_t busy_ns, idle_ns;    /* the thresholds; idle_ns is never the lower */
    struct rate_limit busy, idle; /* the caller counts the waits that were kept */
};

/*
 * Waits of 10 ms or more are thinned only to hold MOST_WAITS_PER_SECOND. So a lower `per_second` is
 * held only as far as thinning out short waits, and waits for work, can hold it.
 */
void wait_rate_start(struct wait_rate *rate, uint64_t per_second, uint64_t least_ns, uint64_t now);
/* True when it has set the thresholds anew, and begun another window. */
bool wait_rate_adjust(struct wait_rate *rate, uint64_t now);
