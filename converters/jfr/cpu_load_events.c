#include "converters/jfr/cpu_load_events.h"

#include "converters/jfr/schema.h"
#include "profile/cpu_load.h"

void put_cpu_load_events(struct buffer *b, const struct profile *p, uint64_t origin)
{
    for (size_t i = 0; i < p->cpu_loads.count; i++) {
        const struct cpu_load *load = &p->cpu_loads.items[i];
        PUT_EVENT(b, T_CPU_LOAD, profile_text(p, load->quota.cgroup), load->time - origin,
                  load->duration, load->cpus, load->busy_ns, load->stolen_ns, load->jvm_ns,
                  load->jvm, load->quota.ns, load->quota.period_ns);
    }
    for (size_t i = 0; i < p->throttles.count; i++) {
        const struct throttle *t = &p->throttles.items[i];
        PUT_EVENT(b, T_THROTTLE, profile_text(p, t->quota.cgroup), t->time - origin, t->duration,
                  t->jvm_ns, t->jvm, t->quota.ns, t->quota.period_ns);
    }
}

static struct cpu_quota quota_of(struct jfr_chunk *chunk, const struct record *e)
{
    return (struct cpu_quota){ number_of(e, F_quota), number_of(e, F_quotaPeriod),
                               string_of(chunk, e, F_cgroup) };
}

static uint32_t jvm_index(const struct jfr_chunk *chunk, const struct record *e)
{
    uint64_t jvm = number_of(e, F_jvm);
    return jvm < chunk->p->jvms.count ? (uint32_t)jvm : 0;
}

void read_cpu_load_event(struct jfr_chunk *chunk, const struct record *e)
{
    struct cpu_load load = { .time = start_of(chunk, e),
                             .duration = timespan_of(chunk, e, F_duration),
                             .busy_ns = number_of(e, F_busyTime),
                             .stolen_ns = number_of(e, F_stolenTime),
                             .jvm_ns = number_of(e, F_processCpuTime),
                             .quota = quota_of(chunk, e),
                             .cpus = (uint32_t)number_of(e, F_cpus),
                             .jvm = jvm_index(chunk, e) };
    chunk->p->out_of_memory |= !ARRAY_PUSH(chunk->p->cpu_loads, load);
}

void read_throttle_event(struct jfr_chunk *chunk, const struct record *e)
{
    struct throttle throttle = { .time = start_of(chunk, e),
                                 .duration = timespan_of(chunk, e, F_duration),
                                 .jvm_ns = number_of(e, F_processCpuTime),
                                 .quota = quota_of(chunk, e),
                                 .jvm = jvm_index(chunk, e) };
    chunk->p->out_of_memory |= !ARRAY_PUSH(chunk->p->throttles, throttle);
}
