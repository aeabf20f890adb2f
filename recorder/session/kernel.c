#include "recorder/session/kernel.h"

#include "native/bpf/tracer.h"
#include "native/perf/counters.h"
#include "native/perf/sampler.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#define RATE_WINDOW_NS (200 * NS_PER_MS)

enum {
    PERF_PATIENCE_MS = 10,
    BPF_PATIENCE_MS = 80,
    MAX_THRESHOLD_STEP = 8
};

struct kernel {
    const struct plan *plan;
    const struct process *jvm;
    int signal;
    struct join *join; /* while draining */

    struct tracer *tracer;
    uint8_t traced[MAX_EVENTS]; /* the plan's source for each of the tracer's */
    size_t traced_count;
    struct perf_sampler *samplers[MAX_EVENTS];
    struct perf_counters *counters;
    uint64_t lost_ticks[MAX_EVENTS], lost_waits; /* that the join has been told of */

    uint64_t threshold;
    uint64_t window_start, window_waits;
};

int kernel_new(const struct plan *plan, const struct process *jvm, int signal, struct kernel **out,
               struct error *err)
{
    struct kernel *k = calloc(1, sizeof *k);
    if (!k)
        return error_set(err, -ENOMEM, "cannot start sampling");
    *k =
        (struct kernel){ .plan = plan, .jvm = jvm, .signal = signal, .threshold = plan->offcpu_ns };

    /* There is a descriptor for each CPU or each thread. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        (void)setrlimit(RLIMIT_NOFILE, &files);
    }

    struct perf_event events[MAX_EVENTS];
    for (size_t i = 0; i < plan->source_count; i++) {
        if (plan->sources[i].engine == ENGINE_BPF) {
            events[k->traced_count] = plan->sources[i].event;
            k->traced[k->traced_count++] = i;
        }
    }
    struct tracer_config config = { events, k->traced_count, plan->offcpu_ns, signal };
    int rc = plan_uses_bpf(plan) ? tracer_new(jvm, &config, &k->tracer, err) : 0;
    if (rc < 0)
        free(k);
    else
        *out = k;
    return rc;
}

void kernel_free(struct kernel *k)
{
    if (!k)
        return;
    tracer_free(k->tracer);
    for (size_t i = 0; i < MAX_EVENTS; i++)
        perf_sampler_free(k->samplers[i]);
    perf_counters_free(k->counters);
    free(k);
}

int kernel_start(struct kernel *k, uint64_t time, struct error *err)
{
    k->window_start = time;
    if (k->tracer)
        tracer_start(k->tracer, time);
    bool user_only = false;
    for (size_t i = 0; i < k->plan->source_count; i++) {
        const struct planned_source *source = &k->plan->sources[i];
        user_only |= source->event.user_only && source->engine == ENGINE_PERF;
        if (source->engine != ENGINE_PERF)
            continue;
        int rc = perf_sampler_new(k->jvm, &source->event, i, k->signal, &k->samplers[i], err);
        if (rc < 0)
            return rc;
    }
    if (k->plan->counts && !(k->counters = perf_counters_new(k->jvm, user_only)))
        return error_set(err, -ENOMEM, "cannot start the counters");
    return 0;
}

static void take_traced(void *kernel, const struct kernel_record *record)
{
    struct kernel *k = kernel;
    if (record->kind != KERNEL_TICK) {
        k->window_waits += record->kind != KERNEL_TOTALS;
        join_take_kernel(k->join, record);
        return;
    }
    struct kernel_record tick = *record;
    tick.source = k->traced[record->source % MAX_EVENTS];
    join_take_kernel(k->join, &tick);
}

/* Waits are kept about in inverse proportion to the threshold, so one step nearly hits the rate. */
static void hold_rate(struct kernel *k)
{
    uint64_t now = monotonic_ns();
    uint64_t elapsed = now - k->window_start;
    uint64_t window_allows = k->plan->waits_per_second * RATE_WINDOW_NS / NS_PER_S;
    if (!k->threshold || (elapsed < RATE_WINDOW_NS && k->window_waits < 2 * window_allows))
        return;
    double excess =
        (double)k->window_waits * NS_PER_S / (double)elapsed / (double)k->plan->waits_per_second;
    double step = excess > MAX_THRESHOLD_STEP ? MAX_THRESHOLD_STEP : excess < 0.5 ? 0.5 : excess;
    k->threshold =
        max_u64(min_u64((uint64_t)((double)k->threshold * step), UINT32_MAX), k->plan->offcpu_ns);
    tracer_set_threshold(k->tracer, k->threshold);
    join_note_threshold(k->join, k->threshold);
    k->window_start = now;
    k->window_waits = 0;
}

void kernel_drain(struct kernel *k, struct join *join)
{
    k->join = join;
    if (k->tracer) {
        tracer_drain(k->tracer, take_traced, k);
        hold_rate(k);
    }
    for (size_t i = 0; i < MAX_EVENTS; i++) {
        if (k->samplers[i])
            perf_sampler_drain(k->samplers[i], join_take_kernel, join);
    }
}

int kernel_patience_ms(const struct kernel *k)
{
    for (size_t i = 0; i < MAX_EVENTS; i++) {
        if (k->samplers[i])
            return PERF_PATIENCE_MS;
    }
    return BPF_PATIENCE_MS;
}

void kernel_end(struct kernel *k, uint64_t time)
{
    if (k->tracer)
        tracer_end(k->tracer, time);
    for (size_t i = 0; i < MAX_EVENTS; i++) {
        if (k->samplers[i])
            perf_sampler_stop(k->samplers[i]);
    }
}

static void count_lost_ticks(struct kernel *k, struct join *join, size_t source, uint64_t total)
{
    join_count_lost_ticks(join, source, total - k->lost_ticks[source]);
    k->lost_ticks[source] = total;
}

static void report_tracer(struct kernel *k, struct join *join, struct profile *profile)
{
    for (size_t i = 0; i < k->traced_count; i++)
        count_lost_ticks(k, join, k->traced[i], tracer_lost_ticks(k->tracer, i));
    if (!k->plan->offcpu_ns)
        return;
    uint64_t lost_waits = tracer_lost_waits(k->tracer);
    join_count_lost_waits(join, lost_waits - k->lost_waits);
    k->lost_waits = lost_waits;

    /* Waits that have ended by now must come first, or the listing would hide them. */
    tracer_drain(k->tracer, take_traced, k);
    int rc = tracer_list_threads(k->tracer, join_take_kernel, join);
    if (rc < 0)
        profile_warn(profile,
                     "waits that had not ended, and the threads' totals, are missing, "
                     "because the kernel did not list the threads: %s",
                     strerror(-rc));
    if (!tracer_has_resume_hook(k->tracer))
        profile_warn(profile, "some run-queue waits after a preemption have no stack and are under "
                              "[lost]; Linux 6.16 and later give them all one");
}

static void set_counter(void *profile, const char *name, uint64_t value)
{
    profile_set_counter(profile, name, value);
}

void kernel_report(struct kernel *k, struct join *join, struct profile *profile, bool fresh)
{
    k->join = join;
    if (k->tracer)
        report_tracer(k, join, profile);
    for (size_t i = 0; i < MAX_EVENTS; i++) {
        if (!k->samplers[i])
            continue;
        struct perf_troubles troubles = perf_sampler_troubles(k->samplers[i]);
        count_lost_ticks(k, join, i, troubles.lost);
        if (troubles.unwatched)
            profile_warn(profile,
                         "some threads have no %s samples, because no perf event could be "
                         "opened on them (%s); raise `ulimit -n` and `ulimit -l`, or use "
                         "another engine",
                         k->plan->sources[i].name, strerror(troubles.unwatched_why));
    }
    if (!k->counters)
        return;
    perf_counters_read(k->counters, fresh, set_counter, profile);
    if (!perf_counters_have_hardware(k->counters))
        profile_warn(profile,
                     "there are no totals of instructions, cycles or misses, because this "
                     "machine offers no hardware counters, as is usual in a virtual machine");
}
