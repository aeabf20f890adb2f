/* How much CPU time there was for a JVM to have: the machine's load, and its cgroups' quotas. */
#pragma once

#include "profile/copy.h"
#include "profile/view.h"

/* A cgroup may use `ns` of CPU time, on all CPUs together, in each period. */
struct cpu_quota {
    uint64_t ns, period_ns; /* both 0 when there is no quota */
    string_id cgroup;       /* its path; 0 with --no-paths */
};

/* A fraction of a second, on the CPUs that the JVM may run on. */
struct cpu_load {
    uint64_t time, duration;
    uint64_t busy_ns;       /* all the time in which one of them was not idle */
    uint64_t stolen_ns;     /* the part of that which a hypervisor gave to another machine */
    uint64_t jvm_ns;        /* the part that the JVM used */
    struct cpu_quota quota; /* the tightest, of the JVM's cgroup and its ancestors */
    uint32_t cpus;
    uint32_t jvm; /* an index into the profile's `jvms`; 0 in a chunk */
};

/* The rest of a period in which a quota ran out. The cgroup's threads got no CPU meanwhile. */
struct throttle {
    uint64_t time, duration;
    uint64_t jvm_ns; /* the CPU time that the JVM used in that period */
    struct cpu_quota quota;
    uint32_t jvm;
};

/* The quota as a number of CPUs, or 0. */
static inline double quota_cpus(const struct cpu_quota *quota)
{
    return quota->period_ns ? (double)quota->ns / (double)quota->period_ns : 0;
}

/*
 * Adds a chunk's loads and throttles to a merged profile: whole, if they meet the window of `view`,
 * which may be NULL. `jvms` says what the chunk's JVMs became.
 */
void cpu_load_merge(const struct copier *copier, const struct view *view, const uint32_t *jvms);
