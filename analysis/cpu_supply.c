#include "analysis/cpu_supply.h"

#include "analysis/throttled_time.h"
#include "common/search.h"

#include <math.h>
#include <stdlib.h>

/* A load, and how long threads were ready to run during it. */
struct slice {
    struct window time;
    const struct cpu_load *load;
    uint64_t runnable_ns;
};

struct builder {
    const struct evidence *evidence;
    uint32_t jvm;
    struct cpu_supply *supply;
    ARRAY_OF(struct slice) slices;
    ARRAY_OF(struct weighted_window) windows;
};

static uint64_t in_view(const struct builder *b, uint64_t time, uint64_t duration)
{
    const struct view *view = b->evidence->view;
    return window_length(window_clip((struct window){ view->from, view->to }, time, duration));
}

static bool same_cgroup(const struct cpu_quota *a, const struct cpu_quota *b)
{
    return a->cgroup == b->cgroup && a->ns == b->ns && a->period_ns == b->period_ns;
}

/* Boyer and Moore's vote: it ends on the quota that has most of the time, if one has. */
static void vote(struct cpu_quota *leader, uint64_t *lead, const struct cpu_quota *quota,
                 uint64_t ns)
{
    if (same_cgroup(leader, quota)) {
        *lead = end_of(*lead, ns);
        return;
    }
    *leader = ns > *lead ? *quota : *leader;
    *lead = distance_u64(*lead, ns);
}

static bool find_throttling(struct builder *b)
{
    const struct evidence *e = b->evidence;
    struct throttling *t = &b->supply->throttling;
    uint64_t lead = 0;
    double used_ns = 0, allowed_ns = 0;
    b->windows.count = 0;
    for (size_t i = 0; i < e->profile->throttles.count; i++) {
        const struct throttle *each = &e->profile->throttles.items[i];
        if (each->jvm != b->jvm || !in_view(b, each->time, each->duration))
            continue;
        uint64_t end = end_of(each->time, each->duration);
        struct window period = { end - min_u64(end, each->quota.period_ns), end };
        if (!ARRAY_PUSH(b->windows, (struct weighted_window){ period, 1 }))
            return false;
        t->periods++;
        t->pause_ns +=
            pause_overlap(&e->pauses->indexes[b->jvm], (struct window){ each->time, end });
        used_ns += (double)each->jvm_ns;
        allowed_ns += (double)each->quota.ns;
        vote(&t->quota, &lead, &each->quota, each->duration);
    }
    if (!t->periods)
        return true;
    t->ns = throttle_overlap(&e->throttles, b->jvm, (struct window){ e->view->from, e->view->to });
    t->jvm_share = allowed_ns > 0 ? fmin(used_ns / allowed_ns, 1) : 0;
    qsort(b->windows.items, b->windows.count, sizeof *b->windows.items, compare_u64);
    return cpu_users_find(&t->users, e, b->jvm, b->windows.items, b->windows.count);
}

static bool gather_slices(struct builder *b)
{
    const struct profile *p = b->evidence->profile;
    struct cpu_supply *supply = b->supply;
    b->slices.count = 0;
    for (size_t i = 0; i < p->cpu_loads.count; i++) {
        const struct cpu_load *load = &p->cpu_loads.items[i];
        if (load->jvm != b->jvm || !load->cpus || !in_view(b, load->time, load->duration))
            continue;
        struct slice slice = { { load->time, end_of(load->time, load->duration) }, load, 0 };
        if (!ARRAY_PUSH(b->slices, slice))
            return false;
        supply->cpus = load->cpus;
        if (load->quota.period_ns && (!supply->tightest.period_ns ||
                                      quota_cpus(&load->quota) < quota_cpus(&supply->tightest)))
            supply->tightest = load->quota;
    }
    if (b->slices.count)
        qsort(b->slices.items, b->slices.count, sizeof *b->slices.items, compare_u64);
    return true;
}

/* Each event counts in the slice in which it began. */
static void add_runnable_time(struct builder *b, thread_id thread)
{
    const struct evidence *e = b->evidence;
    for (struct moment_range waits = timeline_from(&e->waits, thread, 0); waits.next != waits.end;
         waits.next++) {
        const struct event *event = waits.next->event;
        if (wait_cause(e, event) != throttling_hides_in(e->basis))
            continue;
        size_t begun =
            PARTITION_POINT(i, b->slices.count, b->slices.items[i].time.from <= event->time);
        struct slice *slice = &b->slices.items[begun ? begun - 1 : 0];
        if (event->time < slice->time.to && end_of(event->time, event->duration) > slice->time.from)
            slice->runnable_ns +=
                event->weight - min_u64(event->weight, throttled_in_event(e, event));
    }
}

static uint64_t waiting_in(const struct builder *b, const struct slice *slice)
{
    uint64_t ran_ns = b->evidence->basis == BASIS_WALL ? slice->load->jvm_ns : 0;
    return slice->runnable_ns - min_u64(slice->runnable_ns, ran_ns);
}

/* `weight` is the load's part of the average. */
static void add_shares(struct cpu_shares *sum, const struct cpu_load *load, double weight)
{
    double all_ns = (double)load->duration * load->cpus;
    double jvm = fmin((double)load->jvm_ns / all_ns, 1);
    double busy = fmax(fmin((double)load->busy_ns / all_ns, 1), jvm);
    sum->busy += weight * busy;
    sum->jvm += weight * jvm;
    sum->stolen += weight * fmin((double)load->stolen_ns / all_ns, busy - jvm);
}

static bool find_crowding(struct builder *b)
{
    const struct evidence *e = b->evidence;
    struct crowding *c = &b->supply->crowding;
    bool has_waits = e->basis == BASIS_OFFCPU || e->basis == BASIS_WALL;
    for (thread_id thread = 1; has_waits && thread < e->profile->threads.count; thread++)
        if (thread_at(e->profile, thread)->jvm == b->jvm)
            add_runnable_time(b, thread);
    uint64_t length = 0, most = 0;
    for (const struct slice *s = b->slices.items; s < b->slices.items + b->slices.count; s++) {
        length = end_of(length, s->load->duration);
        most = max_u64(most, waiting_in(b, s));
        c->ns = end_of(c->ns, waiting_in(b, s));
        c->runnable_ns = end_of(c->runnable_ns, s->runnable_ns);
    }
    b->windows.count = 0;
    for (const struct slice *s = b->slices.items; s < b->slices.items + b->slices.count; s++) {
        double waiting_ns = (double)waiting_in(b, s);
        add_shares(&b->supply->average, s->load, (double)s->load->duration / (double)length);
        if (!waiting_in(b, s))
            continue;
        add_shares(&c->shares, s->load, waiting_ns / (double)c->ns);
        if (!ARRAY_PUSH(b->windows, (struct weighted_window){ s->time, waiting_ns / (double)most }))
            return false;
    }
    return cpu_users_find(&c->users, e, b->jvm, b->windows.items, b->windows.count);
}

bool cpu_supplies_build(struct cpu_supplies *supplies, const struct evidence *e)
{
    supplies->items = calloc(e->pauses->count + 1, sizeof *supplies->items);
    supplies->count = supplies->items ? e->pauses->count : 0;
    struct builder b = { .evidence = e };
    bool ok = supplies->items != NULL;
    for (; ok && b.jvm < supplies->count; b.jvm++) {
        b.supply = &supplies->items[b.jvm];
        ok = find_throttling(&b) && gather_slices(&b) && (!b.slices.count || find_crowding(&b));
    }
    free(b.slices.items);
    free(b.windows.items);
    return ok;
}

void cpu_supplies_release(struct cpu_supplies *supplies)
{
    free(supplies->items);
    *supplies = (struct cpu_supplies){ 0 };
}
