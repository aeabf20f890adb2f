/* Why a JVM's threads waited for a CPU: a quota, or busy CPUs; and who used the CPU meanwhile. */
#pragma once

#include "analysis/cpu_users.h"
#include "profile/cpu_load.h"

/* Shares of the time of all the CPUs that the JVM may run on, from 0 to 1. */
struct cpu_shares {
    double busy;
    double jvm, stolen; /* parts of `busy`; the rest of it is other processes' */
};

struct throttling {
    uint64_t periods, ns;
    struct cpu_quota quota; /* the one that held the JVM back for longest */
    double jvm_share;       /* of the quota, in those periods; the rest is other processes' */
    uint64_t pause_ns;      /* the part of `ns` that fell in GC pauses */
    struct cpu_users users; /* in those periods */
};

/* Waits for a CPU that were not throttling. */
struct crowding {
    uint64_t ns;          /* of all threads; with wall samples, running time less CPU time */
    uint64_t runnable_ns; /* with wall samples: the time that looked like running */
    /* These count each moment by how much waiting there was in it. */
    struct cpu_shares shares;
    struct cpu_users users;
};

struct cpu_supply {
    uint32_t cpus; /* 0 when the load was not recorded */
    struct cpu_shares average;
    struct cpu_quota tightest;
    struct throttling throttling;
    struct crowding crowding;
};

/* One for each JVM. A zeroed one is empty. */
struct cpu_supplies {
    struct cpu_supply *items;
    size_t count;
};

/* Covers the view's window. False when memory is short. Release it either way. */
MUST_CHECK bool cpu_supplies_build(struct cpu_supplies *supplies, const struct evidence *e);
void cpu_supplies_release(struct cpu_supplies *supplies);

static inline double others_share(const struct cpu_shares *shares)
{
    double rest = shares->busy - shares->jvm - shares->stolen;
    return rest > 0 ? rest : 0;
}
