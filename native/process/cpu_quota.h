/*
 * The CPU quotas of a process's cgroups, of either version, and how often each has run out. Anybody
 * may read them. See Documentation/scheduler/sched-bwc.rst and admin-guide/cgroup-v2.rst in Linux.
 */
#pragma once

#include "native/process/cgroup.h"
#include "native/process/process.h"

enum {
    MAX_QUOTAS = 4
};

struct cgroup_quota {
    uint64_t ns, period_ns; /* the CPU time that the cgroup may use in each period; 0 for any */
    int folder_fd, stat_fd;
    bool unified;
    char path[256]; /* printable */
};

/* A process's own cgroup and its ancestors can each have a quota. The tightest comes first. */
struct cgroup_quotas {
    struct cgroup_quota items[MAX_QUOTAS];
    size_t count;
};

/* Since the cgroup was made. */
struct throttle_counts {
    uint64_t periods, throttled_periods; /* counted as each one ends */
    uint64_t throttled_ns;               /* of all CPUs together, added as each is let go again */
};

/* Finds the tightest few. The caller must close them. */
void cgroup_quotas_open(const struct process *process, struct cgroup_quotas *out);
/* Adds one cgroup's quota, if it has one. */
void cgroup_quotas_add(struct cgroup_quotas *quotas, const struct cgroup *group);
void cgroup_quotas_close(struct cgroup_quotas *quotas);

/* Reads `ns` and `period_ns` again, since a quota can be changed at any time. */
void cgroup_quota_refresh(struct cgroup_quota *quota);
/* One system call. False when the cgroup is gone. */
bool cgroup_quota_counts(const struct cgroup_quota *quota, struct throttle_counts *out);

static inline double cgroup_quota_cpus(const struct cgroup_quota *quota)
{
    return quota->period_ns ? (double)quota->ns / (double)quota->period_ns : 0;
}
