#include "jvm/layout/perf_data.h"

#include <string.h>

/* The layout that jstat reads, which is the same in every version. */
struct prologue {
    uint8_t magic[4], order_and_version[4];
    int32_t used, overflow;
    int64_t modified;
    int32_t first_entry, entry_count;
};

struct entry {
    int32_t size, name_offset, vector_length;
    uint8_t type, flags, units, variability;
    int32_t data_offset;
};

static const struct entry *find(const struct prologue *prologue, const char *name)
{
    const char *at = (const char *)prologue + prologue->first_entry;
    const char *end = (const char *)prologue + prologue->used;
    for (int32_t i = 0; i < prologue->entry_count && at + sizeof(struct entry) <= end; i++) {
        const struct entry *entry = (const struct entry *)at;
        if (entry->size <= 0)
            break;
        if (strcmp(at + entry->name_offset, name) == 0)
            return entry;
        at += entry->size;
    }
    return NULL;
}

static const volatile int64_t *find_number(const struct prologue *prologue, const char *name)
{
    const struct entry *entry = find(prologue, name);
    return entry && entry->type == 'J' ? (const void *)((const char *)entry + entry->data_offset)
                                       : NULL;
}

static struct perf_text find_text(const struct prologue *prologue, const char *name)
{
    const struct entry *entry = find(prologue, name);
    if (!entry || entry->type != 'B')
        return (struct perf_text){ 0 };
    return (struct perf_text){ (const char *)entry + entry->data_offset, entry->vector_length };
}

void perf_data_find(const struct vmstructs *vs, struct perf_data *out)
{
    *out = (struct perf_data){ 0 };
    uintptr_t address = vmstructs_static(vs, "PerfMemory::_prologue");
    const struct prologue *prologue = address ? *(const struct prologue **)address : NULL;
    if (!prologue || memcmp(prologue->magic, "\xca\xfe\xc0\xc0", sizeof prologue->magic) != 0)
        return;

    out->safepoints = find_number(prologue, "sun.rt.safepoints");
    out->safepoint_ticks = find_number(prologue, "sun.rt.safepointTime");
    out->sync_ticks = find_number(prologue, "sun.rt.safepointSyncTime");
    out->ticks_per_second = find_number(prologue, "sun.os.hrt.frequency");
    /* That counter is only made after VMInit. On Linux, ticks are nanoseconds. */
    static const int64_t NANOSECOND_TICKS = NS_PER_S;
    if (!out->ticks_per_second)
        out->ticks_per_second = &NANOSECOND_TICKS;
    out->cause = find_text(prologue, "sun.gc.cause");
    out->last_cause = find_text(prologue, "sun.gc.lastCause");
}

bool perf_data_safepoints(const struct perf_data *data, struct safepoint_totals *out)
{
    if (!data->safepoints || !data->safepoint_ticks || !data->sync_ticks)
        return false;
    /* The JVM publishes the rate only some time after it has started. On Linux it is 1 GHz. */
    bool has_rate = data->ticks_per_second && *data->ticks_per_second > 0;
    double ns_per_tick = has_rate ? (double)NS_PER_S / (double)*data->ticks_per_second : 1;
    out->count = *data->safepoints;
    out->sync_ns = (uint64_t)((double)*data->sync_ticks * ns_per_tick);
    out->total_ns = (uint64_t)((double)*data->safepoint_ticks * ns_per_tick);
    return true;
}

static bool copy_cause(struct perf_text from, char *out, size_t size)
{
    size_t length = 0;
    for (; length + 1 < size && length < from.size && from.text[length]; length++)
        out[length] = from.text[length];
    out[length] = '\0';
    return length > 0 && strcmp(out, "No GC") != 0;
}

void perf_data_gc_cause(const struct perf_data *data, char *out, size_t size)
{
    /* Some collectors have already moved it to the second counter. */
    if (!copy_cause(data->cause, out, size) && !copy_cause(data->last_cause, out, size))
        out[0] = '\0';
}
