#include "analysis/allocators.h"

#include "analysis/blame.h"

enum {
    SURE_SAMPLES = 5 /* a method with fewer may owe its rank to luck */
};

static bool has_enough_samples(stack_id site, const struct track *track, const struct view *view,
                               const struct stack_facts *facts)
{
    uint64_t samples = 0;
    for (size_t i = 0; track && i < track->events.count && samples < SURE_SAMPLES; i++) {
        struct event event;
        if (view_event(view, track, &track->events.items[i], &event) &&
            site_method(facts, event.stack) == site_method(facts, site))
            samples += event.count;
    }
    return samples >= SURE_SAMPLES;
}

int allocators_find(struct allocator top[TOP_ALLOCATORS], uint64_t *total,
                    const struct track *track, const struct view *view,
                    const struct stack_facts *facts)
{
    struct pieces pieces = { 0 };
    bool ok = true;
    *total = 0;
    for (size_t i = 0; ok && track && i < track->events.count; i++) {
        struct event event;
        if (!view_event(view, track, &track->events.items[i], &event))
            continue;
        *total += event.weight;
        ok = pieces_add(&pieces, (struct piece){ event.weight, event.stack, .cause = CAUSE_GC });
    }
    /* Bytes are ranked the same way as time. */
    struct blame most = { .ns = *total };
    ok = ok && blame_find(&most, CAUSE_GC, &pieces, facts);
    pieces_release(&pieces);
    const struct site_time sites[TOP_ALLOCATORS] = { { most.stack, most.stack_ns, most.focus },
                                                     most.next[0],
                                                     most.next[1] };
    int count = 0;
    for (; count < TOP_ALLOCATORS && sites[count].stack; count++)
        top[count] =
            (struct allocator){ sites[count].stack, sites[count].ns,
                                has_enough_samples(sites[count].stack, track, view, facts) };
    return ok ? count : -1;
}
