/* Divides one call's duration among its causes. */
#pragma once

#include "analysis/blame.h"
#include "analysis/span_report.h"

struct splitter {
    const struct evidence *evidence;
    struct unmount *unmounts; /* by virtual thread, then time */
    size_t unmount_count;
    uint64_t steps_left; /* bounds the work on calls that nest without end */
    bool out_of_memory;

    /* Of the last call split. */
    const struct pause_index *pauses; /* those of its JVM */
    struct pieces pieces;
    uint64_t sampled_cpu_ns;
    struct pieces samples; /* its sampled waits or wall samples, before they are scaled */
    uint64_t widest_sample;
};

/* False when memory is short. Release it either way. */
MUST_CHECK bool splitter_init(struct splitter *s, const struct evidence *e);
void splitter_release(struct splitter *s);
/* False when the steps have run out, and all of the call but its pauses is left unknown. */
bool splitter_split(struct splitter *s, const struct span *span, struct span_split *out);
