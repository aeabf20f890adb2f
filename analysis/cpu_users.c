#include "analysis/cpu_users.h"

#include "analysis/behind.h"
#include "analysis/blame.h"
#include "analysis/throttled_time.h"
#include "common/search.h"

#include <stdlib.h>

struct family {
    struct cpu_user user;
    uint64_t busiest_ns;
    struct pieces pieces;
};

struct tally {
    const struct evidence *evidence;
    const struct timeline *samples;
    const struct weighted_window *windows;
    size_t window_count;
    ARRAY_OF(struct family) families;
    struct key_set keys;
};

static uint64_t cpu_in_sample(const struct tally *t, const struct event *event)
{
    const struct evidence *e = t->evidence;
    size_t begun = PARTITION_POINT(i, t->window_count, t->windows[i].time.from <= event->time);
    if (!begun || event->time >= t->windows[begun - 1].time.to)
        return 0;
    uint64_t ns = event->weight;
    if (t->samples == &e->waits)
        ns = wait_cause(e, event) == CAUSE_CPU ? ns - min_u64(ns, throttled_in_event(e, event)) : 0;
    return scale_u64(ns, (uint64_t)(t->windows[begun - 1].weight * 1e6), 1000000);
}

static struct family *family_of(struct tally *t, thread_id thread)
{
    if (!ARRAY_RESERVE(t->families, t->families.count + 1))
        return NULL;
    uint32_t number = key_set_add(&t->keys, thread_family(t->evidence->profile, thread));
    if (number > t->families.count)
        t->families.items[t->families.count++] = (struct family){ 0 };
    return number ? &t->families.items[number - 1] : NULL;
}

static bool add_thread(struct tally *t, thread_id thread)
{
    struct family *family = NULL;
    uint64_t total_ns = 0;
    for (struct moment_range samples = timeline_from(t->samples, thread, 0);
         samples.next != samples.end; samples.next++) {
        const struct event *event = samples.next->event;
        struct piece piece = { cpu_in_sample(t, event), event->stack, .cause = CAUSE_CPU };
        if (!piece.ns)
            continue;
        family = family ? family : family_of(t, thread);
        if (!family || !pieces_add(&family->pieces, piece))
            return false;
        total_ns = end_of(total_ns, piece.ns);
    }
    if (!family)
        return true;
    family->user.ns = end_of(family->user.ns, total_ns);
    family->user.thread_count++;
    if (total_ns > family->busiest_ns) {
        family->busiest_ns = total_ns;
        family->user.thread = thread;
    }
    return true;
}

static int most_first(const void *left, const void *right)
{
    return compare_u64(right, left);
}

static bool rank(struct tally *t, struct cpu_users *users)
{
    if (t->families.count)
        qsort(t->families.items, t->families.count, sizeof *t->families.items, most_first);
    for (size_t i = 0; i < t->families.count; i++) {
        struct family *family = &t->families.items[i];
        users->total_ns = end_of(users->total_ns, family->user.ns);
        if (i >= TOP_CPU_USERS)
            continue;
        struct blame blame = { .ns = family->user.ns };
        if (!blame_find(&blame, CAUSE_CPU, &family->pieces, t->evidence->facts))
            return false;
        family->user.stack = blame.stack;
        family->user.stack_ns = blame.stack_ns;
        users->items[users->count++] = family->user;
    }
    return true;
}

bool cpu_users_find(struct cpu_users *users, const struct evidence *e, uint32_t jvm,
                    const struct weighted_window *windows, size_t count)
{
    *users = (struct cpu_users){ 0 };
    struct tally t = { .evidence = e,
                       .samples = !e->cpu.track && e->basis == BASIS_WALL ? &e->waits : &e->cpu,
                       .windows = windows,
                       .window_count = count };
    bool ok = true;
    for (thread_id thread = 1; ok && count && thread < e->profile->threads.count; thread++)
        ok = thread_at(e->profile, thread)->jvm != jvm || add_thread(&t, thread);
    ok = ok && rank(&t, users);
    for (size_t i = 0; i < t.families.count; i++)
        pieces_release(&t.families.items[i].pieces);
    free(t.families.items);
    key_set_release(&t.keys);
    return ok;
}
