/* GC pauses in time order, and whether slow requests meet them more often than chance would. */
#pragma once

#include "analysis/cause.h"

/* The ways in which the JVM stops threads. The first two are the collector's doing. */
enum stop_kind {
    STOP_NONE,
    STOP_PAUSE,
    STOP_STALL,     /* one thread waits for the collector to free memory */
    STOP_SYNC,      /* time to safepoint: those that have stopped wait for the rest */
    STOP_OPERATION, /* at a safepoint that is not the collector's */
    STOP_KIND_COUNT
};

/* The wait for a safepoint to begin, or the rest of one that is not the collector's. */
struct safepoint_part {
    struct window time;
    uint64_t ns_before; /* in the parts before it, less pauses */
    enum stop_kind kind;
    string_id operation;
    uint32_t stop; /* the number that it counts under: see stops.h */
    /* As in struct stop. */
    thread_id thread;
    stack_id stack;
    bool lacked_cpu;
    uint64_t samples;
    uint64_t asked_until; /* the end of that thread's wait for its operation */
};

struct part_range {
    const struct safepoint_part *next, *end;
};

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
    /* Of one JVM, in order, from stops_build. One more at the end has only `ns_before`. */
    struct safepoint_part *parts;
    size_t part_count;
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
    GC_TOO_FEW,    /* too few slow requests met the collector to tell */
};

enum {
    GC_LEAST_WITNESSES = 3
};

/* The slow requests, which are those at or above p99, set against the pauses. */
struct gc_overlap {
    uint64_t slow, slow_ns;
    uint64_t overlapping, overlap_ns;
    double by_chance;        /* how many would overlap a pause if each began at a random time */
    uint64_t p99_without_ns; /* of all requests, each less its overlap */
    bool times_are_coarse;   /* the overlaps are only upper bounds */
    /* Their time in the JVM's other stops, as in the ranking of causes. */
    uint64_t around_ns; /* waiting for the collector just before or after a pause */
    uint64_t stall_ns, sync_ns, operation_ns;
    bool stalls_are_anyones; /* `stall_ns` is the time in which any thread stalled: a bound */
    uint64_t witnesses;      /* the kept ones that met a pause or a stall */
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
/* The time within `w` in pauses and safepoints, in which no thread can run Java code. */
uint64_t stop_overlap(const struct pause_index *index, struct window w);
struct part_range safepoint_parts_within(const struct pause_index *index, struct window w);
/* The time within `w` in this part, and in no pause. */
uint64_t safepoint_part_overlap(const struct pause_index *index, const struct safepoint_part *part,
                                struct window w);
/* The time within `w` in windows that are in order and apart. before[i] is the sum of the first i.
 */
uint64_t windows_overlap(const struct window *windows, const uint64_t *before, size_t count,
                         struct window w);
/* The probability that a stretch this long, begun at a random time, meets a pause. */
double pause_chance(const struct pause_index *index, uint64_t duration);

/* Counts `weight` slow requests like this one. `chance` is from pause_chance. */
void gc_overlap_add(struct gc_overlap *overlap, uint64_t weight, uint64_t duration,
                    uint64_t pause_ns, double chance);
/* Adds what one of them spent in each kind of stop, beyond its `pause_ns`. */
void gc_overlap_add_stops(struct gc_overlap *overlap, uint64_t weight, uint64_t pause_ns,
                          const uint64_t ns[STOP_KIND_COUNT]);
/* All the time that the collector took from them. */
uint64_t gc_overlap_ns(const struct gc_overlap *overlap);
/* Sets `verdict` from the other fields, and from the totals in `index`. */
void gc_overlap_judge(struct gc_overlap *overlap, const struct pause_index *index, uint64_t p99_ns);
/* The same against the pauses of some JVMs: those marked in `chosen`, or all if none is. */
void gc_overlap_judge_among(struct gc_overlap *overlap, const struct jvm_pauses *jvms,
                            const bool *chosen, uint64_t p99_ns);
/* "main_cause" */
const char *gc_verdict_key(enum gc_verdict verdict);
