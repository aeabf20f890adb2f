/* Which of a JVM's threads used the CPU at the times that matter, and in what code. */
#pragma once

#include "analysis/evidence.h"

enum {
    TOP_CPU_USERS = 3
};

/* One thread, or a pool's threads together. */
struct cpu_user {
    uint64_t ns;
    thread_id thread; /* the busiest of them */
    uint32_t thread_count;
    stack_id stack;    /* the heaviest of the method that used most; 0 when none is known */
    uint64_t stack_ns; /* under that method */
};

struct cpu_users {
    struct cpu_user items[TOP_CPU_USERS]; /* most first */
    size_t count;
    uint64_t total_ns; /* of all the JVM's threads */
};

/* How much the samples of a stretch count: from 0 to 1. */
struct weighted_window {
    struct window time;
    double weight;
};

/*
 * From CPU samples, or else from wall samples. `windows` must be in order of their starts. False
 * when memory is short.
 */
MUST_CHECK bool cpu_users_find(struct cpu_users *users, const struct evidence *e, uint32_t jvm,
                               const struct weighted_window *windows, size_t count);
