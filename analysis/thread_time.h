/* All threads' time by cause, with idle threads set apart. */
#pragma once

#include "analysis/stops.h"

struct idle_time {
    const char *kind; /* "executor worker"; static */
    uint64_t ns;
    uint32_t threads;
    /* Only of a guess, which is listed for each method apart: the first such wait. */
    stack_id stack;
    thread_id thread;
};

/* A zeroed one is empty. */
struct thread_time {
    enum basis basis;
    uint32_t busy_threads; /* those that were ever not idle */
    uint64_t busy_ns, idle_ns;
    struct stop_times stops;          /* adds up to causes[CAUSE_GC].ns */
    uint64_t cpu_samples;             /* behind CAUSE_CPU; none with BASIS_WALL */
    struct blame causes[CAUSE_COUNT]; /* adds up to busy_ns */
    ARRAY_OF(struct idle_time) idle;  /* most first */
};

enum thread_choice {
    ALL_THREADS,
    MAIN_THREAD
};

/* False when memory is short. Release it either way. */
MUST_CHECK bool thread_time_build(struct thread_time *time, const struct evidence *e,
                                  enum thread_choice choice);
void thread_time_release(struct thread_time *time);
