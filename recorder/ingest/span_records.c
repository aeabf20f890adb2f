#include "recorder/ingest/reader.h"

#include <string.h>

bool take_span_method(struct probe_reader *r, const struct probe_record *record)
{
    const struct probe_span_method *method = record->body;
    if (record->size <= sizeof *method || record->size > sizeof *method + PROBE_MAX_NAME ||
        method->method >= SPAN_MAX_METHODS)
        return false;
    char **name = &r->methods[method->method].name;
    if (!*name && !(*name = strndup(method->name, record->size - sizeof *method)))
        r->profile->out_of_memory = true;
    return true;
}

static bool is_announced(const struct probe_reader *r, uint64_t method)
{
    return method < SPAN_MAX_METHODS && (r->methods[method].name || r->profile->out_of_memory);
}

/* A method enters the profile with its first call. Returns -1 when memory is short. */
static int method_index(struct probe_reader *r, uint64_t method)
{
    if (!r->methods[method].index && r->methods[method].name)
        r->methods[method].index = profile_span_method(r->profile, r->methods[method].name) + 1;
    return r->methods[method].index - 1;
}

bool take_span_counts(struct probe_reader *r, const struct probe_record *record)
{
    const struct probe_span_counts *counts = record->body;
    if (record->size < sizeof *counts ||
        (record->size - sizeof *counts) % sizeof *counts->buckets ||
        !is_announced(r, counts->method) || counts->max_ns > PROBE_MAX_AMOUNT)
        return false;
    size_t bucket_count = (record->size - sizeof *counts) / sizeof *counts->buckets;
    for (size_t i = 0; i < bucket_count; i++) {
        if (counts->buckets[i].bucket >= HISTOGRAM_BUCKETS)
            return false;
    }
    int index = method_index(r, counts->method);
    if (index < 0)
        return true;
    struct span_method *method = &r->profile->spans->methods.items[index];
    method->total_ns += counts->total_ns;
    method->max_ns = max_u64(method->max_ns, counts->max_ns);
    for (size_t i = 0; i < bucket_count; i++) {
        method->buckets[counts->buckets[i].bucket] += counts->buckets[i].calls;
        method->count += counts->buckets[i].calls;
    }
    return true;
}

bool take_span(struct probe_reader *r, const struct probe_record *record)
{
    const struct probe_span *call = record->body;
    if (record->size != sizeof *call || !is_announced(r, call->method) ||
        call->shift > MAX_KEEP_SHIFT || call->duration > PROBE_MAX_AMOUNT)
        return false;
    int index = method_index(r, call->method);
    if (index >= 0)
        kept_spans_add(&r->kept, &(struct span){ .time = join_time(r->join, call->time),
                                                 .duration = call->duration,
                                                 .virtual_thread = call->virtual_thread,
                                                 .method = (uint32_t)index,
                                                 .thread = join_thread_id(r->join, call->tid),
                                                 .weight = 1U << call->shift });
    return true;
}

bool take_virtual(struct probe_reader *r, const struct probe_record *record)
{
    const struct probe_virtual *move = record->body;
    if (record->size != sizeof *move)
        return false;
    uint64_t time = join_time(r->join, move->time);
    thread_id carrier = join_thread_id(r->join, move->carrier);
    if (record->type == PROBE_UNMOUNT)
        kept_spans_unmount(&r->kept, move->virtual_thread, time, carrier, record->stack);
    else if (record->type == PROBE_MOUNT)
        kept_spans_mount(&r->kept, move->virtual_thread, time, carrier);
    else
        kept_spans_close_thread(&r->kept, move->virtual_thread);
    return true;
}
