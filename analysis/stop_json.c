#include "analysis/stop_json.h"

#include "analysis/behind_json.h"

json_t *with_stop(json_t *o, const struct analysis *a, uint32_t number)
{
    const struct stop *stop = stop_at(&a->stops, number);
    o = json_with(o, "stop", json_string(stop_kind_key(stop->kind)));
    if (number == STOP_GC_LOCKER)
        o = json_with(o, "gc_locker", json_true());
    if (stop->lacked_cpu)
        o = json_with(o, "lacked_cpu", json_true());
    if (stop->operation)
        o = json_with(o, "operation", json_name(a->profile, stop->operation));
    if (stop->thread)
        o = json_with(o, "thread",
                      json_name(a->profile, thread_at(a->profile, stop->thread)->name));
    if (!stop->stack)
        return o;
    o = json_with(o, "frame", site_json(a, stop->stack));
    return json_with(o, "stack", json_stack(a->view, stop->stack));
}

json_t *stops_json(const struct analysis *a)
{
    json_t *list = json_array();
    for (size_t i = 0; i < a->stops.ranking.count; i++) {
        const struct stop *stop = stop_at(&a->stops, a->stops.ranking.items[i].stop);
        json_t *o = json_pack("{so so so}", "count", json_count(stop->count), "ms",
                              json_ms(stop->total_ns), "longest_ms", json_ms(stop->longest_ns));
        list = json_then(list, with_stop(o, a, a->stops.ranking.items[i].stop));
    }
    return list;
}

json_t *stop_times_json(const uint64_t ns[STOP_KIND_COUNT])
{
    json_t *o = json_object();
    for (enum stop_kind kind = STOP_PAUSE; kind < STOP_KIND_COUNT; kind++)
        o = json_with(o, stop_kind_key(kind), json_ms(ns[kind]));
    return o;
}
