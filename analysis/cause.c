#include "analysis/cause.h"

#include <math.h>

static const struct {
    const char *key, *label;
} NAMES[CAUSE_COUNT] = {
    [CAUSE_CPU] = { "cpu", "CPU" },
    [CAUSE_GC] = { "gc", "GC" },
    [CAUSE_LOCK] = { "lock", "locks" },
    [CAUSE_IO] = { "io", "I/O" },
    [CAUSE_SLEEP] = { "sleep", "sleep" },
    [CAUSE_PARK] = { "park", "park or wait" },
    [CAUSE_RUNQUEUE] = { "runqueue", "waiting for a CPU" },
    [CAUSE_UNMOUNTED] = { "unmounted", "unmounted" },
    [CAUSE_UNKNOWN] = { "unknown", "unknown" },
};

const char *cause_key(enum cause cause)
{
    return NAMES[cause].key;
}

const char *cause_label(enum cause cause)
{
    return NAMES[cause].label;
}

const char *basis_key(enum basis basis)
{
    static const char *const keys[] = {
        [BASIS_CPU] = "cpu", [BASIS_WALL] = "wall", [BASIS_OFFCPU] = "offcpu"
    };
    return keys[basis];
}

enum cause cause_of_activity(enum activity activity)
{
    switch (activity) {
    case ACTIVITY_RUNNING:
        return CAUSE_CPU;
    case ACTIVITY_RUNQUEUE:
        return CAUSE_RUNQUEUE;
    case ACTIVITY_LOCK:
        return CAUSE_LOCK;
    case ACTIVITY_PARK:
        return CAUSE_PARK;
    case ACTIVITY_SLEEP:
        return CAUSE_SLEEP;
    case ACTIVITY_NETWORK:
    case ACTIVITY_DISK:
    case ACTIVITY_PAGE_FAULT:
        return CAUSE_IO;
    case ACTIVITY_GC:
    case ACTIVITY_SAFEPOINT:
        return CAUSE_GC;
    default:
        return CAUSE_UNKNOWN;
    }
}

void causes_rank(const struct blame causes[CAUSE_COUNT], enum cause order[CAUSE_COUNT])
{
    for (int cause = 0; cause < CAUSE_COUNT; cause++) {
        int at = cause;
        for (; at > 0 && causes[order[at - 1]].ns < causes[cause].ns; at--)
            order[at] = order[at - 1];
        order[at] = cause;
    }
}

uint64_t scale_u64(uint64_t value, uint64_t numerator, uint64_t denominator)
{
    unsigned __int128 scaled = denominator ? (unsigned __int128)value * numerator / denominator : 0;
    return scaled > UINT64_MAX ? UINT64_MAX : (uint64_t)scaled;
}

uint64_t permille_rank(uint64_t count, unsigned thousandths)
{
    return count - scale_u64(count, 1000 - thousandths, 1000);
}

/* Three standard deviations of a Poisson count, and a tenth for samples that were lost. */
bool samples_refute(uint64_t sampled_ns, uint64_t ns, uint64_t interval)
{
    return interval && (double)sampled_ns < 0.9 * (double)ns - 3 * sqrt((double)ns * interval);
}

int compare_u64(const void *a, const void *b)
{
    uint64_t x = *(const uint64_t *)a;
    uint64_t y = *(const uint64_t *)b;
    return (x > y) - (x < y);
}

size_t count_below(const void *items, size_t count, size_t item_size, uint64_t key)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (compare_u64((const char *)items + middle * item_size, &key) < 0)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}
