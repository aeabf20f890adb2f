/* Where virtual threads waited: without a carrier, for one, or pinned to one. */
#pragma once

#include "analysis/evidence.h"

/* The time of one cause under one method. */
struct virtual_place {
    uint64_t ns;
    enum cause cause;
    stack_id stack;              /* the heaviest */
    struct subject_time subject; /* the peer of that stack's waits, with its part of `ns` */
};

struct virtual_places {
    uint64_t ns;
    ARRAY_OF(struct virtual_place) list; /* most first */
};

/* A zeroed one is empty. */
struct virtual_time {
    bool was_sampled;
    struct virtual_places waits; /* unmounted, and neither idle nor runnable */
    uint64_t idle_ns;
    uint64_t queued_ns; /* runnable, with no carrier */
    uint64_t samples;   /* behind `waits` and `queued_ns` */
    /* What the carriers did meanwhile. These are parts of `queued_ns`, and may leave some out. */
    struct virtual_places carriers;
    struct virtual_places pinned; /* the carriers' own time */
};

/* False when memory is short. Release it either way. */
MUST_CHECK bool virtual_time_build(struct virtual_time *time, const struct evidence *e);
void virtual_time_release(struct virtual_time *time);
