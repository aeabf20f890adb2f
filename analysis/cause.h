/* The causes among which a request's or a thread's time is divided. */
#pragma once

#include "profile/profile.h"

enum cause {
    CAUSE_CPU, /* from wall samples, this includes waiting for a CPU */
    CAUSE_GC,  /* other safepoints too */
    CAUSE_LOCK,
    CAUSE_IO, /* network, disk and page faults */
    CAUSE_SLEEP,
    CAUSE_PARK,
    CAUSE_RUNQUEUE,
    CAUSE_UNMOUNTED,
    CAUSE_UNKNOWN,
    CAUSE_COUNT
};

/* What tells the causes apart. GC pauses and unmounted time are exact with any of them. */
enum basis {
    BASIS_CPU,    /* no waits were recorded: what CPU samples do not cover is unknown */
    BASIS_WALL,   /* an estimate */
    BASIS_OFFCPU, /* measured */
};

/* Time under one method: the innermost outside the JDK (see stack_site). */
struct site_time {
    stack_id stack;
    uint64_t ns;
};

/* A cause's time, and the code that most of it was spent in. */
struct blame {
    uint64_t ns;
    stack_id stack;    /* 0 when none is known; GC and the run queue are no fault of the code */
    uint64_t stack_ns; /* the part of `ns` under the innermost application method of `stack` */
    thread_id waker;   /* lock and park, from off-CPU data: who ended those waits most */
    stack_id waker_stack;
    struct site_time next[2]; /* the methods that come after that of `stack` */
};

/* The half-open stretch of time that a report covers. */
struct window {
    uint64_t from, to;
};

/* A start plus a duration; a damaged file cannot make it wrap. */
static inline uint64_t end_of(uint64_t time, uint64_t duration)
{
    return time + min_u64(duration, UINT64_MAX - time);
}

static inline uint64_t window_length(struct window w)
{
    return w.to > w.from ? w.to - w.from : 0;
}

static inline struct window window_clip(struct window w, uint64_t time, uint64_t duration)
{
    return (struct window){ max_u64(w.from, time), min_u64(w.to, end_of(time, duration)) };
}

/* value * numerator / denominator, without overflow. 0 when the denominator is. */
uint64_t scale_u64(uint64_t value, uint64_t numerator, uint64_t denominator);
/* The rank, from 1, of the percentile that so many thousandths of `count` values do not exceed. */
uint64_t permille_rank(uint64_t count, unsigned thousandths);
/* Whether `sampled_ns` of samples, one every `interval`, are too few by far for `ns` of CPU. */
bool samples_refute(uint64_t sampled_ns, uint64_t ns, uint64_t interval);
/* Orders two uint64_t, or two structures that begin with one, for qsort. */
int compare_u64(const void *a, const void *b);
/* How many of the sorted items, which each begin with a uint64_t, begin with less than `key`. */
size_t count_below(const void *items, size_t count, size_t item_size, uint64_t key);

/* "io": the key in JSON. */
const char *cause_key(enum cause cause);
/* "I/O": for people. */
const char *cause_label(enum cause cause);
/* "offcpu" */
const char *basis_key(enum basis basis);
enum cause cause_of_activity(enum activity activity);
/* The causes by time, most first. */
void causes_rank(const struct blame causes[CAUSE_COUNT], enum cause order[CAUSE_COUNT]);
