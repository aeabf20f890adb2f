/*
 * Works out when a cgroup was throttled, from frequent readings of its counters.
 *
 * The kernel only counts: at the end of a period in which the quota ran out, it adds one to
 * nr_throttled, and each CPU then adds the time for which it was held (do_sched_cfs_period_timer
 * and unthrottle_cfs_rq in kernel/sched/fair.c). So a throttle ends where the count rises. The sum
 * over CPUs is only an upper bound on its length, so it is taken to begin no earlier than where the
 * JVM's CPU clock came to a stop. Both ends are right to within one reading.
 */
#pragma once

#include "native/process/cpu_quota.h"
#include "profile/cpu_load.h"

#define THROTTLE_READING_NS (10 * NS_PER_MS)

enum {
    THROTTLE_HISTORY = 128 /* readings: more than the longest period, which is a second */
};

struct throttle_reading {
    uint64_t time;
    uint64_t jvm_cpu_ns;
    struct throttle_counts counts;
};

/* A zeroed one is at the start of a recording. */
struct throttle_meter {
    struct throttle_reading history[THROTTLE_HISTORY];
    uint64_t count;
    uint64_t counted_ns; /* of the kernel's throttled_ns */
    uint64_t period_end; /* of the latest throttle */
};

typedef void throttle_taker(void *context, const struct throttle *throttle);

/*
 * Gives `take` the throttles that ended just before the previous reading, by when every CPU has
 * added its time. They have no cgroup. `cpus` is how many the machine has.
 */
void throttle_meter_read(struct throttle_meter *meter, const struct throttle_reading *reading,
                         struct cpu_quota quota, uint32_t cpus, throttle_taker *take,
                         void *context);
