/* The ways in which the JVM itself stops the application's threads, and the code behind each. */
#pragma once

#include "analysis/blame.h"
#include "analysis/evidence.h"

/* Stops of one kind, with the same operation or the same code at fault. */
struct stop {
    enum stop_kind kind;
    string_id operation; /* of STOP_OPERATION; 0 when unknown */
    /*
     * Who is at fault, where that is known: the thread that was last to reach a safepoint, the one
     * that asked for an operation, or for a stall the code that allocated most.
     */
    thread_id thread;
    stack_id stack;
    bool lacked_cpu;  /* STOP_SYNC: the last thread was not running, but waiting for a CPU */
    uint64_t samples; /* STOP_SYNC: those that show a thread running on in that method */

    /* Within the report's window. Each thread's stall counts, so these can exceed its length. */
    uint64_t count, total_ns;
    uint64_t longest_ns; /* less any pause within it */
    struct window longest;
};

/* Numbers below this are the same in every report, and are for stops with no operation or code. */
enum {
    STOP_GC_LOCKER = STOP_KIND_COUNT, /* a STOP_STALL while native code held up the collector */
    FIRST_NAMED_STOP
};

struct stop_rank {
    uint64_t ns;
    uint32_t stop;
};

/* A zeroed one is empty. */
struct stops {
    ARRAY_OF(struct stop) list;         /* by number, and enum stop_kind gives the first numbers */
    ARRAY_OF(struct stop_rank) ranking; /* those that happened, most time first */
    ARRAY_OF(struct window) stalled;    /* when any thread of any JVM was in a stall, in order */
    uint64_t *stalled_before;           /* [i]: the time in those before the i-th */
};

/* How the time of CAUSE_GC in timed calls, or in all threads, divides among the kinds. */
struct stop_times {
    uint64_t ns[STOP_KIND_COUNT];
    uint32_t heaviest[STOP_KIND_COUNT]; /* the number of each kind's stop with the most time */
    uint64_t heaviest_ns[STOP_KIND_COUNT];
};

/*
 * Finds the stops, and gives each JVM's index in `pauses` its safepoints. False when memory is
 * short. Release them either way.
 */
MUST_CHECK bool stops_build(struct stops *stops, struct jvm_pauses *pauses,
                            const struct evidence *e);
void stops_release(struct stops *stops);

/* The time within `w` in which some thread was in a stall. */
uint64_t stops_stalled_within(const struct stops *stops, struct window w);
/* The stop that explains a wait in the JVM, apart from its time in pauses. 0 for other waits. */
uint32_t stop_of_wait(const struct evidence *e, const struct event *wait);
/* Adds up the pieces that have a stop, and `pause_ns` more. False when memory is short. */
MUST_CHECK bool stop_times_find(struct stop_times *times, const struct stops *stops,
                                const struct pieces *pieces, uint64_t pause_ns);

/* "time_to_safepoint" */
const char *stop_kind_key(enum stop_kind kind);

static inline bool stop_is_collectors(enum stop_kind kind)
{
    return kind == STOP_PAUSE || kind == STOP_STALL;
}

static inline const struct stop *stop_at(const struct stops *stops, uint32_t number)
{
    return &stops->list.items[number];
}
