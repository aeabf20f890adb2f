#include "recorder/session/plan.h"

#include "native/bpf/tracer.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

#define DEFAULT_CPU_NS (10 * NS_PER_MS)
#define DEFAULT_WALL_NS (20 * NS_PER_MS)
#define DEFAULT_OFFCPU_NS NS_PER_MS
#define DEFAULT_LOCK_NS (100 * NS_PER_US)
#define DEFAULT_ALLOC_BYTES (UINT64_C(512) << 10)
/* Beside everything else, allocation only has to name the top allocators. */
#define SPARSE_ALLOC_BYTES (UINT64_C(4) << 20)
/* Beside off-CPU time, which explains the requests, wall samples only have to give the outline. */
#define SPARSE_WALL_NS (100 * NS_PER_MS)

struct planner {
    const struct options *options;
    struct plan *plan;
    struct error *err;
    bool has_bpf;
    struct error no_bpf;
};

const char *engine_name(enum engine engine)
{
    static const char *const names[] = { "auto", "bpf", "perf", "timer" };
    return names[engine];
}

static struct error *next_note(struct plan *plan)
{
    plan->note_count += plan->note_count < MAX_PLAN_NOTES;
    return &plan->notes[plan->note_count - 1];
}

static uint64_t or_default(uint64_t value, uint64_t otherwise)
{
    return value ? value : otherwise;
}

/* Where kernel mode may not be sampled, user mode alone may be. */
static int choose_perf(struct planner *p, struct planned_source *source)
{
    source->engine = ENGINE_PERF;
    int rc = perf_event_check(&source->event, source->name, p->err);
    if (rc != -EACCES || source->event.in_syscalls || source->event.user_only)
        return rc;
    source->event.user_only = true;
    if ((rc = perf_event_check(&source->event, source->name, p->err)) == 0)
        (void)error_say(
            next_note(p->plan), 0,
            "%s is sampled in user mode only, so what the kernel did is left out; run as "
            "root or with CAP_PERFMON to see it",
            source->name);
    return rc;
}

static int choose_cpu_engine(struct planner *p, struct planned_source *source)
{
    source->engine = p->options->engine;
    if (source->engine == ENGINE_PERF)
        return choose_perf(p, source);
    if (source->engine != ENGINE_AUTO)
        return 0;

    struct error no_perf;
    if (perf_event_check(&source->event, source->name, &no_perf) < 0) {
        source->engine = ENGINE_TIMER;
        (void)error_say(next_note(p->plan), 0,
                        "CPU time comes from the timer engine, which shows no kernel frames and "
                        "fires only on the kernel's clock ticks, because %s",
                        no_perf.message);
    } else if (!p->has_bpf) {
        source->engine = ENGINE_PERF;
        (void)error_say(next_note(p->plan), 0,
                        "CPU time comes from the perf engine, which costs more for each thread "
                        "switch than the bpf engine, because %s",
                        p->no_bpf.message);
    } else {
        source->engine = ENGINE_BPF;
    }
    return 0;
}

static int choose_event_engine(struct planner *p, struct planned_source *source)
{
    enum engine wanted = p->options->engine;
    if (p->has_bpf && wanted != ENGINE_PERF) {
        source->engine = ENGINE_BPF;
        return perf_event_check(&source->event, source->name, p->err);
    }
    if (source->event.in_syscalls && wanted != ENGINE_PERF)
        return error_say(p->err, -EPERM,
                         "%s fires inside system calls, and only BPF can sample it without "
                         "interrupting them: %s. --engine perf accepts that risk",
                         source->name, p->no_bpf.message);
    return choose_perf(p, source);
}

static int add_source(struct planner *p, const char *name, bool is_cpu, uint64_t interval)
{
    struct plan *plan = p->plan;
    if (plan->source_count == MAX_EVENTS)
        return error_say(p->err, -E2BIG, "at most %d events can be recorded at once", MAX_EVENTS);
    struct planned_source *source = &plan->sources[plan->source_count++];
    (void)snprintf(source->name, sizeof source->name, "%s", name);
    source->is_cpu = is_cpu;
    if (is_cpu) {
        source->event = perf_event_cpu_clock(or_default(interval, DEFAULT_CPU_NS));
        return choose_cpu_engine(p, source);
    }
    int rc = perf_event_parse(name, &source->event, p->err);
    if (rc < 0)
        return rc;
    source->event.period = or_default(interval, source->event.period);
    if (source->event.counts_ns)
        source->event.period = max_u64(source->event.period, MIN_INTERVAL_NS);
    plan->counts = true;
    return choose_event_engine(p, source);
}

static int add_event(struct planner *p, const struct event_option *event)
{
    struct plan *plan = p->plan;
    plan->order[plan->order_count++] = event->kind;
    switch (event->kind) {
    case EVENT_WALL:
        plan->wall_ns = or_default(event->interval, DEFAULT_WALL_NS);
        return 0;
    case EVENT_OFFCPU:
        plan->offcpu_ns = or_default(event->interval, DEFAULT_OFFCPU_NS);
        return p->has_bpf ? 0
                          : error_say(p->err, -EPERM,
                                      "cannot record offcpu: %s. -e wall estimates waiting time, "
                                      "and needs no privilege",
                                      p->no_bpf.message);
    case EVENT_ALLOC:
        plan->alloc_bytes = or_default(event->interval, DEFAULT_ALLOC_BYTES);
        return 0;
    case EVENT_LOCK:
        plan->lock_ns = or_default(event->interval, DEFAULT_LOCK_NS);
        return 0;
    default:
        return add_source(p, event->name, event->kind == EVENT_CPU, event->interval);
    }
}

static bool is_planned(const struct plan *plan, enum event_kind kind)
{
    for (size_t i = 0; i < plan->order_count; i++) {
        if (plan->order[i] == kind)
            return true;
    }
    return false;
}

/* True when it was not there yet. None of these events can be refused. */
static bool add_unless_planned(struct planner *p, enum event_kind kind, uint64_t interval)
{
    return !is_planned(p->plan, kind) &&
           add_event(p, &(struct event_option){ .kind = kind, .interval = interval }) == 0;
}

static void add_the_rest(struct planner *p)
{
    (void)add_unless_planned(p, EVENT_WALL,
                             or_default(p->options->interval, p->has_bpf ? SPARSE_WALL_NS : 0));
    if (p->has_bpf) {
        p->plan->sparse_waits = add_unless_planned(p, EVENT_OFFCPU, 0);
    } else {
        /* Off-CPU time shows locks too, and who held them. Without it, this is the exact source. */
        p->plan->lock_optional = add_unless_planned(p, EVENT_LOCK, NS_PER_MS);
        (void)error_say(
            next_note(p->plan), 0,
            "exact off-CPU time is left out, and waits are estimated from wall samples, "
            "because %s",
            p->no_bpf.message);
    }
    p->plan->alloc_optional = add_unless_planned(p, EVENT_ALLOC, SPARSE_ALLOC_BYTES);
}

static bool uses_engine(const struct plan *plan, enum engine engine)
{
    for (size_t i = 0; i < plan->source_count; i++) {
        if (plan->sources[i].engine == engine)
            return true;
    }
    return false;
}

static int check_signalling(struct planner *p)
{
    /* Once too many are queued, the kernel sends SIGIO in their place, and that ends a JVM. */
    if (uses_engine(p->plan, ENGINE_PERF) && p->options->signal >= SIGRTMIN)
        return error_say(p->err, -EINVAL,
                         "the perf engine cannot use a real-time signal; choose "
                         "another --signal or --engine");

    /* A tick inside execve leaves its signal for the new program, which has no handler. */
    if (uses_engine(p->plan, ENGINE_PERF) && p->options->signal != SIGURG)
        (void)error_say(next_note(p->plan), 0,
                        "if the JVM replaces itself with another program, the perf engine's signal "
                        "can end that program; the default --signal cannot");

    /* Nothing but the version tells whether CPU timers wait for the return to user mode. */
    struct utsname system;
    if ((p->plan->wall_ns || uses_engine(p->plan, ENGINE_TIMER)) && uname(&system) == 0 &&
        strverscmp(system.release, "5.9") < 0)
        (void)error_say(
            next_note(p->plan), 0,
            "before Linux 5.9, a sample of a running thread can make its next system "
            "call fail with EINTR; native code that does not retry needs a newer kernel");
    return 0;
}

int plan_make(const struct options *options, const struct error *bpf_failure, struct plan *out,
              struct error *err)
{
    memset(out, 0, sizeof *out);
    struct planner p = { .options = options, .plan = out, .err = err };
    if (bpf_failure)
        p.no_bpf = *bpf_failure;
    else
        p.has_bpf = tracer_check(&p.no_bpf) == 0;
    if (options->engine == ENGINE_BPF && !p.has_bpf)
        return error_say(err, -EPERM, "cannot use --engine bpf: %s", p.no_bpf.message);

    bool has_cpu = false;
    for (size_t i = 0; i < options->event_count; i++)
        has_cpu |= options->events[i].kind == EVENT_CPU;
    int rc = 0;
    if (!has_cpu && (options->all_events || options->event_count == 0))
        rc = add_event(&p, &(struct event_option){ EVENT_CPU, "cpu", options->interval });
    for (size_t i = 0; rc == 0 && i < options->event_count; i++)
        rc = add_event(&p, &options->events[i]);
    if (rc == 0 && options->all_events)
        add_the_rest(&p);
    return rc < 0 ? rc : check_signalling(&p);
}

bool plan_uses_bpf(const struct plan *plan)
{
    return uses_engine(plan, ENGINE_BPF) || plan->offcpu_ns != 0;
}
