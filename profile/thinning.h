/* Thinning by rank: the slowest calls all stay, and the weights of the rest make up for the gaps.
 */
#pragma once

#include "profile/spans.h"

enum {
    /* Callers halve the room from their first until few enough calls are left, down to this. */
    LEAST_ROOM = 8
};

/* For each histogram and bucket, one call in 2^shift stays. Release it with free(t.shifts). */
struct thinning {
    uint8_t (*shifts)[HISTOGRAM_BUCKETS];
};

/* The slowest `room` calls of each histogram will stay. False when memory is short. */
MUST_CHECK bool thinning_init(struct thinning *t, const struct span_method *histograms,
                              size_t count, uint64_t room);
/* Whether a call stays. If it does, *weight is raised to what its rank asks for. */
bool thinning_keeps(const struct thinning *t, uint32_t histogram, uint64_t time, uint64_t duration,
                    uint32_t *weight);
