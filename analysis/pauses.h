/* GC pauses in time order, and whether slow requests meet them more often than chance would. */
#pragma once

#include "analysis/cause.h"

/* The pauses of one JVM, or of all. Overlapping ones are merged. A zeroed one is empty. */
struct pause_index {
    size_t count;
    struct window *pauses;
    uint64_t *paused_before; /* [i]: the time in pauses before the i-th; count + 1 of them */
    uint64_t *gaps;          /* the recorded stretches that end in a pause, shortest first */
    uint64_t *gaps_before;
    struct window covered; /* from the recording's start to its end, within the window */
    /* The parts of `covered` that were recorded, in order. There may be gaps between files. */
    struct window *periods;
    size_t period_count;
    uint64_t recorded_ns;
    bool mixes_jvms; /* several ran at once, so a pause need not have held up a given request */
    /* Of the pauses in `covered`; `gaps` has one for each. */
    size_t covered_count;
    uint64_t total_ns, longest_ns;
};

/* An index for each JVM of a profile, by the number that its threads and pauses have. */
struct jvm_pauses {
    struct pause_index *indexes;
    size_t count;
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

/* Of all the JVMs together. False when memory is short. Release it either way. */
MUST_CHECK bool pause_index_build(struct pause_index *index, const struct profile *p,
                                  struct window covered);
void pause_index_release(struct pause_index *index);
/* False when memory is short. Release it either way. */
MUST_CHECK bool jvm_pauses_build(struct jvm_pauses *jvms, const struct profile *p,
                                 struct window covered);
void jvm_pauses_release(struct jvm_pauses *jvms);

/* Whether all of `w` was recorded, so that no pause in it can have gone unseen. */
bool pause_index_covers(const struct pause_index *index, struct window w);
/* The time in pauses within `w`. */
uint64_t pause_overlap(const struct pause_index *index, struct window w);
/* The probability that a stretch this long, begun at a random time, meets a pause. */
double pause_chance(const struct pause_index *index, uint64_t duration);

/* Counts `weight` slow requests like this one. `chance` is from pause_chance. */
void gc_overlap_add(struct gc_overlap *overlap, uint64_t weight, uint64_t duration,
                    uint64_t pause_ns, double chance);
/* Sets `verdict` from the other fields, and from the totals in `index`. */
void gc_overlap_judge(struct gc_overlap *overlap, const struct pause_index *index, uint64_t p99_ns);
/* The same against the pauses of some JVMs: those marked in `chosen`, or all if none is. */
void gc_overlap_judge_among(struct gc_overlap *overlap, const struct jvm_pauses *jvms,
                            const bool *chosen, uint64_t p99_ns);
/* "main_cause" */
const char *gc_verdict_key(enum gc_verdict verdict);
