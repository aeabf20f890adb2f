#include "profile/cpu_load.h"

static bool meets(const struct view *view, uint64_t time, uint64_t duration)
{
    return !view || view_clip(view, &time, &duration);
}

void cpu_load_merge(const struct copier *copier, const struct view *view, const uint32_t *jvms)
{
    const struct profile *from = copier->from;
    struct profile *into = copier->to;
    for (size_t i = 0; i < from->cpu_loads.count; i++) {
        struct cpu_load load = from->cpu_loads.items[i];
        if (!meets(view, load.time, load.duration))
            continue;
        load.quota.cgroup = copy_string(copier, load.quota.cgroup);
        load.jvm = jvms[load.jvm];
        into->out_of_memory |= !ARRAY_PUSH(into->cpu_loads, load);
    }
    for (size_t i = 0; i < from->throttles.count; i++) {
        struct throttle throttle = from->throttles.items[i];
        if (!meets(view, throttle.time, throttle.duration))
            continue;
        throttle.quota.cgroup = copy_string(copier, throttle.quota.cgroup);
        throttle.jvm = jvms[throttle.jvm];
        into->out_of_memory |= !ARRAY_PUSH(into->throttles, throttle);
    }
}
