/* The requests that were served: their percentiles, why the slow ones were slow, and open ones. */
#pragma once

#include "analysis/behind.h"
#include "analysis/evidence.h"
#include "analysis/population.h"
#include "profile/served.h"

/* Why a request that is charged with CAUSE_QUEUE had no thread. */
enum queue_reason {
    QUEUE_UNEXPLAINED, /* it lay unread, and nothing shows why; also for every other cause */
    QUEUE_NO_WORKER,   /* it lay unread, and the threads that read requests were all at work */
    QUEUE_EVENT_LOOP,  /* it lay unread, and the one thread that could read it was held up */
    QUEUE_EXECUTOR,    /* one of its tasks was submitted and had not begun */
    QUEUE_CARRIER,     /* its virtual thread had not begun */
    QUEUE_REASON_COUNT
};

struct request_split {
    uint64_t ns[REQUEST_CAUSE_COUNT];    /* adds up to the request's duration */
    uint64_t pause_ns;                   /* the part of ns[CAUSE_GC] in the collector's pauses */
    size_t first_stretch, stretch_count; /* in `stretches`: what it was split by, latest first */
    stack_id open_in; /* of an open request: where it, or the thread that it waits for, was last */
    bool counts;      /* false where the sockets saw it too; all else is then zero */
    bool in_tail;
    string_id name;                  /* its endpoint, as the culprits call it */
    size_t first_row, row_count;     /* in `waterfalls`; only the slowest have any */
    size_t first_share, share_count; /* in `shares`, if it is in the tail or stuck */
};

/* A request's part in one culprit: see request_shares.h. */
struct request_share {
    uint64_t key, ns;
    enum cause cause;
    uint32_t jvm;
};

/* The time that requests spent on one cause, under one method of one JVM. */
struct culprit {
    uint64_t ns;
    enum cause cause;
    uint32_t jvm;
    string_id endpoint; /* that has most of the time */
    uint64_t endpoint_ns;
    uint32_t endpoint_count;
    /* The heaviest stack, or 0. For CAUSE_QUEUE it is that of the threads that were waited for. */
    stack_id stack;
    uint64_t stack_ns; /* the part of `ns` under its method; less only for CAUSE_QUEUE */
    thread_id waker;
    stack_id waker_stack;
    enum queue_reason reason;
    uint32_t executor;        /* tells one QUEUE_EXECUTOR from another, by its threads' names */
    enum cause threads_cause; /* what was done in `stack`; it differs only for CAUSE_QUEUE */
    uint32_t stop;            /* CAUSE_GC and CAUSE_SAFEPOINT: its number in struct stops */
    bool spread;              /* it holds the methods that have too little time for their own */
    bool unfollowed;          /* CAUSE_UNKNOWN: the requests were on no thread that is known */
    struct subject_time subjects[3]; /* the peers or files waited on, most first */
    /* If most of it was in tasks on other threads: where the requests waited for those. */
    stack_id joined_in;
    bool is_slowest_leg; /* and each was the last of several to end */
    struct behind_list behind;
};

struct culprits {
    ARRAY_OF(struct culprit) list; /* most first */
};

struct endpoint_summary {
    string_id name;
    enum served_source source;
    uint32_t index; /* in that source's `endpoints` */
    struct latency latency;
    uint64_t tail_count, tail_ns, open_count;
};

/* Open requests of one endpoint that are in the same place. */
struct stuck {
    struct culprit where; /* `ns` is the age of the oldest */
    uint64_t count;
    uint64_t lately_ns; /* their last moments together, which `where.behind` is a part of */
};

/* A zeroed one is empty. */
struct served_report {
    bool recorded;             /* a source was on, even if no request came */
    enum served_source source; /* of most of the requests */
    bool has_legs;             /* requests could be followed across threads */
    uint64_t uncounted; /* the probes counted so many more on the same servers than the sockets */
    enum basis basis;
    struct latency latency;
    /*
     * Those that count, most requests first. A probe's endpoint is left out where the sockets saw
     * the same requests.
     */
    ARRAY_OF(struct endpoint_summary) endpoints;
    /* In the order of each source's `kept` and `open`. */
    struct request_split *splits[SERVED_SOURCE_COUNT], *open_splits[SERVED_SOURCE_COUNT];
    ARRAY_OF(struct stretch) stretches;
    ARRAY_OF(struct request_share) shares;
    struct waterfalls *waterfalls;

    /* The tail is the requests of `threshold_ns` or more. Each counts as often as its weight. */
    uint64_t threshold_ns;
    uint64_t tail_kept;
    uint64_t tail_unsplit;   /* of those kept: left unknown, because the work on them is bounded */
    uint64_t tail_cut_short; /* likewise: what was behind their waits was only partly followed */
    struct gc_overlap gc;    /* gc.slow is the tail's count, gc.slow_ns its time */
    uint64_t tail_ns[REQUEST_CAUSE_COUNT]; /* adds up to gc.slow_ns */
    uint64_t queue_ns[QUEUE_REASON_COUNT]; /* adds up to tail_ns[CAUSE_QUEUE] */
    uint64_t unfollowed_ns;   /* the part of tail_ns[CAUSE_UNKNOWN] on no thread that is known */
    struct culprits culprits; /* they add up to gc.slow_ns too */

    uint64_t open_count, open_longest_ns;
    uint64_t stuck_count, stuck_ns; /* those open for over a second, and for longer than p99 */
    ARRAY_OF(struct stuck) stuck;   /* oldest first */
};

/*
 * Covers the requests that began in the view's window. With --from or --to, counts and percentiles
 * come from the kept requests' weights. False when memory is short; release the report either way.
 */
MUST_CHECK bool served_report_build(struct served_report *report, const struct evidence *e);
void served_report_release(struct served_report *report);

/* The cause that the JSON counts this one under. */
static inline enum cause served_cause(enum cause cause)
{
    return cause == CAUSE_CLASS_INIT ? CAUSE_LOCK : cause;
}
