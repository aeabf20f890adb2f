/* The limits that the kernel sets a process, and how far from each it is. */
#pragma once

#include "native/process/cgroup.h"
#include "native/process/process.h"

/* FLUSH_TIME in the kernel's mm/memcontrol.c, and a little. */
#define STATISTICS_LAG_NS (2200 * NS_PER_MS)

enum resource {
    RESOURCE_THREADS,
    RESOURCE_MEMORY,         /* bytes; cache that the kernel can take back counts as free */
    RESOURCE_ADDRESS_SPACE,  /* bytes */
    RESOURCE_WRITABLE_SPACE, /* the same, but not what is only reserved */
    RESOURCE_DESCRIPTORS,
    RESOURCE_MAPPINGS,
    RESOURCE_COUNT
};

struct limit {
    enum resource resource;
    uint64_t maximum, free;
    bool holds_us; /* what the calling process uses counts against it too */
    bool stale;    /* more may be free: the kernel's statistics lag, by STATISTICS_LAG_NS at most */
    char name[256]; /* "pids.max of cgroup /shop", printable */
    char fix[128];  /* how to raise it: "raise that limit (...)" */
};

typedef void limit_visitor(void *context, const struct limit *limit);

/* Visits the limits that can be seen from here. One that is plainly far off may be left out. */
void headroom_each(const struct process *process, limit_visitor *visit, void *context);
/* Of one cgroup, and of the machine. False when there is no limit. */
bool headroom_of_cgroup_memory(const struct cgroup *group, struct limit *out);
bool headroom_of_machine_memory(struct limit *out);
