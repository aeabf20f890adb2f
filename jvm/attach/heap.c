#include "jvm/attach/heap.h"

#include "jvm/attach/flags.h"
#include "jvm/attach/jvms.h"

#include <stdio.h>
#include <string.h>

enum {
    /* Less than this is the slack that a full heap has between its objects. */
    SLACK_BYTES = 64 << 10,
    /* G1's own choice of a region's size: hotspot/share/gc/g1/heapRegionBounds.hpp. */
    G1_REGIONS = 2048,
    G1_LEAST_REGION = 1 << 20,
    G1_LARGEST_REGION = 32 << 20
};

/*
 * The names are made in hotspot/share/gc/shared: generationCounters.cpp, hSpaceCounters.cpp and
 * collectorCounters.cpp. Generation 0 is the young one, whose space 0 is eden and whose others are
 * the survivor spaces. Collector 0 collects that, and collector 1 the whole heap.
 */
static uint64_t gc_counter(const struct hsperfdata *counters, const char *name)
{
    char full[64];
    (void)snprintf(full, sizeof full, "sun.gc.%s", name);
    const volatile int64_t *value = hsperfdata_number(counters, full);
    return value && *value > 0 ? (uint64_t)*value : 0;
}

static uint64_t remainder_of(uint64_t whole, uint64_t part)
{
    return whole - min_u64(whole, part);
}

/* Fills in the heap's usage. Returns whether a small object would not fit. */
static bool measure(const struct hsperfdata *c, struct pool_usage *out)
{
    uint64_t young = gc_counter(c, "generation.0.maxCapacity");
    uint64_t old = gc_counter(c, "generation.1.maxCapacity");
    uint64_t eden_used = gc_counter(c, "generation.0.space.0.used");
    uint64_t survivors_used =
        gc_counter(c, "generation.0.space.1.used") + gc_counter(c, "generation.0.space.2.used");
    uint64_t old_used = gc_counter(c, "generation.1.space.0.used");
    out->used = eden_used + survivors_used + old_used;

    char policy[32];
    (void)perf_text_copy(hsperfdata_text(c, "sun.gc.policy.name"), policy, sizeof policy);
    if (strcmp(policy, "GarbageFirst") == 0) {
        /* Either generation may take the whole heap. G1 allocates only in an empty region, and a
         * full collection leaves up to two regions' worth of space in partly filled ones. */
        out->maximum = old;
        out->free = remainder_of(old, out->used);
        return out->free <
               2 * min_u64(max_u64(old / G1_REGIONS, G1_LEAST_REGION), G1_LARGEST_REGION);
    }
    bool serial = strcmp(policy, "Copy:MSC") == 0;
    if (!serial && strcmp(policy, "ParScav:MSC") != 0)
        return false;
    out->maximum = young + old;
    out->free = remainder_of(old, old_used) +
                remainder_of(young, gc_counter(c, "generation.0.capacity")) +
                remainder_of(gc_counter(c, "generation.0.space.0.capacity"), eden_used);
    if (serial && survivors_used > 0) /* some versions allocate there as a last resort */
        out->free += remainder_of(gc_counter(c, "generation.0.space.1.capacity"), survivors_used);
    return out->free < SLACK_BYTES;
}

enum heap_state heap_read(const struct process *jvm, struct pool_usage *out)
{
    *out = (struct pool_usage){ 0 };
    struct hsperfdata counters = jvm_read_counters(jvm);
    bool full = measure(&counters, out);
    uint64_t young_began = gc_counter(&counters, "collector.0.lastEntryTime");
    uint64_t young_ended = gc_counter(&counters, "collector.0.lastExitTime");
    uint64_t whole_began = gc_counter(&counters, "collector.1.lastEntryTime");
    uint64_t whole_ended = gc_counter(&counters, "collector.1.lastExitTime");
    jvm_free_counters(&counters);
    if (!full)
        return HEAP_HAS_ROOM;
    if (young_began > young_ended || whole_began > whole_ended)
        return HEAP_COLLECTING;
    return whole_ended > young_began ? HEAP_FULL : HEAP_HAS_ROOM;
}

/* The counters are from hotspot/share/memory/metaspaceCounters.cpp. Their maxCapacity is the
 * address space that is reserved, not the limit. */
struct pool_usage metaspace_read(const struct process *jvm)
{
    struct hsperfdata counters = jvm_read_counters(jvm);
    uint64_t committed = gc_counter(&counters, "metaspace.capacity");
    struct pool_usage usage = { .used = gc_counter(&counters, "metaspace.used") };
    jvm_free_counters(&counters);
    if (committed > 0)
        usage.maximum = jvm_flag(jvm, "MaxMetaspaceSize").number;
    usage.free = remainder_of(usage.maximum, committed);
    return usage;
}
