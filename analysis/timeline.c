#include "analysis/timeline.h"

#include "profile/sort.h"

#include <stdlib.h>

enum {
    /* Between a waiter's own wait and its waking the next lie a run queue, a pause, little else. */
    MOMENTS_TO_LOOK_BACK = 4
};

static void order_thread(struct moment *moments, size_t count)
{
    sort_if_needed(moments, count, sizeof *moments, compare_u64);
    uint64_t end = 0;
    for (size_t i = 0; i < count; i++) {
        if (i + LOOK_AHEAD < count)
            __builtin_prefetch(moments[i + LOOK_AHEAD].event);
        end = max_u64(end, end_of(moments[i].event->time, moments[i].event->duration));
        moments[i].end = end;
    }
}

bool timeline_build(struct timeline *t, const struct profile *p, const struct track *track)
{
    *t = (struct timeline){ .track = track };
    if (!track)
        return true;
    size_t *starts = t->thread_starts = calloc(p->threads.count + 1, sizeof *starts);
    t->moments = calloc(track->events.count + 1, sizeof *t->moments);
    if (!starts || !t->moments)
        return false;

    for (size_t i = 0; i < track->events.count; i++)
        starts[track->events.items[i].thread]++;
    for (size_t thread = 1; thread <= p->threads.count; thread++)
        starts[thread] += starts[thread - 1];
    for (size_t i = track->events.count; i-- > 0;) {
        const struct event *event = &track->events.items[i];
        /* `end` holds the start for as long as it takes to sort by it. */
        t->moments[--starts[event->thread]] = (struct moment){ event->time, event, event };
    }
    for (size_t thread = 0; thread < p->threads.count; thread++)
        order_thread(t->moments + starts[thread], starts[thread + 1] - starts[thread]);
    return true;
}

void timeline_release(struct timeline *t)
{
    free(t->moments);
    free(t->thread_starts);
    *t = (struct timeline){ 0 };
}

struct moment_range timeline_from(const struct timeline *t, thread_id thread, uint64_t time)
{
    if (!t->track || !thread)
        return (struct moment_range){ NULL, NULL };
    const struct moment *first = t->moments + t->thread_starts[thread];
    size_t count = t->thread_starts[thread + 1] - t->thread_starts[thread];
    return (struct moment_range){ first + count_below(first, count, sizeof *first, time),
                                  first + count };
}

/* The waker's own wait for a lock, if that took up more of `wait` than its holding the lock did. */
static const struct moment *wakers_wait(const struct timeline *t, const struct stack_facts *facts,
                                        const struct moment *wait)
{
    thread_id waker = wait->event->waker;
    const struct moment *first = t->moments + t->thread_starts[waker];
    const struct moment *at = timeline_from(t, waker, wait->end).next;
    for (int looked = 0; at > first && looked < MOMENTS_TO_LOOK_BACK; looked++) {
        at--;
        if (event_cause(facts, at->event) != CAUSE_LOCK)
            continue;
        struct window shared = { max_u64(at->event->time, wait->event->time), at->end };
        return window_length(shared) > wait->end - at->end ? at : NULL;
    }
    return NULL;
}

bool timeline_trace_locks(struct timeline *t, const struct stack_facts *facts)
{
    struct lock_wait {
        uint64_t end;
        struct moment *moment;
    };
    ARRAY_OF(struct lock_wait) waits = { 0 };
    bool ok = true;
    for (size_t i = 0; ok && t->track && i < t->track->events.count; i++) {
        struct moment *moment = &t->moments[i];
        if (moment->event->waker && event_cause(facts, moment->event) == CAUSE_LOCK)
            ok = ARRAY_PUSH(waits, (struct lock_wait){ moment->end, moment });
    }
    if (waits.count)
        qsort(waits.items, waits.count, sizeof *waits.items, compare_u64);
    for (size_t i = 0; i < waits.count; i++) {
        const struct moment *earlier = wakers_wait(t, facts, waits.items[i].moment);
        if (earlier && earlier->released_by->waker)
            waits.items[i].moment->released_by = earlier->released_by;
    }
    free(waits.items);
    return ok;
}
