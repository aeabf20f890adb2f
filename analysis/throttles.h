/* When a CPU quota held each JVM back, in time order. */
#pragma once

#include "analysis/arithmetic.h"
#include "profile/profile.h"

struct throttled_window {
    struct window time;
    uint64_t before_ns; /* the length of all that come before it in the index */
    uint32_t jvm;
};

/* Throttles that overlap, as those of two nested cgroups can, are merged. A zeroed one is empty. */
struct throttle_index {
    ARRAY_OF(struct throttled_window) windows; /* by JVM, then time */
};

/* False when memory is short. Release it either way. */
MUST_CHECK bool throttle_index_build(struct throttle_index *index, const struct profile *p);
void throttle_index_release(struct throttle_index *index);

/* The time within `w` in which the JVM was throttled. */
uint64_t throttle_overlap(const struct throttle_index *index, uint32_t jvm, struct window w);
/* The throttle that is under way at `time`, or an empty window. */
struct window throttle_at(const struct throttle_index *index, uint32_t jvm, uint64_t time);
