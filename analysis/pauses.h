/* GC pauses in time order, and whether slow requests meet them more often than chance would. */
#pragma once

#include "analysis/cause.h"

/* Overlapping pauses are merged. A zeroed one is empty. */
struct pause_index {
    size_t count;
    struct window *pauses;
    uint64_t *paused_before; /* [i]: the time in pauses before the i-th; count + 1 of them */
    uint64_t *gaps;          /* the stretches that end in a pause, shortest first */
    uint64_t *gaps_before;
    struct window covered; /* the recording, within the window */
    /* Of the pauses in `covered`; `gaps` has one for each. */
    size_t covered_count;
    uint64_t total_ns, longest_ns;
};

enum gc_verdict {
    GC_NO_PAUSES,
    GC_NOT_A_CAUSE, /* under a twentieth of the slow requests' time */
    GC_BY_CHANCE,   /* more, but they meet pauses no more than any stretch as long would */
    GC_A_CAUSE,
    GC_MAIN_CAUSE, /* at least half of the slow requests' time */
    GC_UNCLEAR,    /* the times are too coarse to tell */
};

/* The slow requests, which are those at or above p99, set against the pauses. */
struct gc_overlap {
    uint64_t slow, slow_ns;
    uint64_t overlapping, overlap_ns;
    double by_chance;        /* how many would overlap a pause if each began at a random time */
    uint64_t p99_without_ns; /* of all requests, each less its overlap */
    bool times_are_coarse;   /* the overlaps are only upper bounds */
    enum gc_verdict verdict;
};

/* False when memory is short. Release it either way. */
MUST_CHECK bool pause_index_build(struct pause_index *index, const struct profile *p,
                                  struct window covered);
void pause_index_release(struct pause_index *index);
/* The time in pauses within `w`. */
uint64_t pause_overlap(const struct pause_index *index, struct window w);
/* The probability that a stretch this long, begun at a random time, meets a pause. */
double pause_chance(const struct pause_index *index, uint64_t duration);

/* Counts `weight` slow requests like this one. `chance` is from pause_chance. */
void gc_overlap_add(struct gc_overlap *overlap, uint64_t weight, uint64_t duration,
                    uint64_t pause_ns, double chance);
/* Sets `verdict` from the other fields. */
void gc_overlap_judge(struct gc_overlap *overlap, const struct pause_index *index, uint64_t p99_ns);
/* "main_cause" */
const char *gc_verdict_key(enum gc_verdict verdict);
