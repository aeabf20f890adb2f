#include "converters/analysis/thread_time.h"

#include "converters/analysis/blame.h"

#include <string.h>

struct tally {
    struct thread_time *time;
    const struct evidence *evidence;
    struct pieces pieces;
    struct key_set seen; /* a thread with its kind of idleness, counted from 1; 0 for busy */
};

/* Sets *first when this thread has not been seen in this state. False when memory is short. */
static bool note_thread(struct tally *tally, thread_id thread, uint32_t state, bool *first)
{
    size_t before = tally->seen.table.count;
    uint32_t number = key_set_add(&tally->seen, key_pair(thread, state));
    *first = number > before;
    return number != 0;
}

static bool add_idle(struct tally *tally, const struct event *event, const char *kind)
{
    struct thread_time *time = tally->time;
    size_t at = 0;
    while (at < time->idle.count && strcmp(time->idle.items[at].kind, kind) != 0)
        at++;
    bool first;
    if ((at == time->idle.count && !ARRAY_PUSH(time->idle, (struct idle_time){ .kind = kind })) ||
        !note_thread(tally, event->thread, (uint32_t)at + 1, &first))
        return false;
    time->idle.items[at].ns += event->weight;
    time->idle.items[at].threads += first;
    time->idle_ns += event->weight;
    return true;
}

static bool add_busy(struct tally *tally, const struct event *event, struct piece piece)
{
    bool first;
    piece.ns = event->weight;
    piece.stack = event->stack;
    if (!note_thread(tally, event->thread, 0, &first) || !pieces_add(&tally->pieces, piece))
        return false;
    tally->time->busy_threads += first;
    tally->time->busy_ns += piece.ns;
    tally->time->causes[piece.cause].ns += piece.ns;
    return true;
}

static bool add_moment(struct tally *tally, const struct track *track, const struct moment *moment)
{
    const struct evidence *e = tally->evidence;
    struct event event;
    if (!view_event(e->view, track, moment->event, &event))
        return true;
    if (track->kind == TRACK_CPU)
        return add_busy(tally, &event, (struct piece){ .cause = CAUSE_CPU });
    const char *idle = event_idle_kind(e->facts, &event);
    if (idle)
        return add_idle(tally, &event, idle);
    return add_busy(tally, &event,
                    (struct piece){ .cause = wait_cause(e, &event),
                                    .waker = moment->released_by->waker,
                                    .waker_stack = moment->released_by->waker_stack });
}

static bool add_timeline(struct tally *tally, const struct timeline *t)
{
    for (size_t i = 0; t->track && i < t->track->events.count; i++)
        if (!add_moment(tally, t->track, &t->moments[i]))
            return false;
    return true;
}

static int most_idle_first(const void *left, const void *right)
{
    const struct idle_time *a = left;
    const struct idle_time *b = right;
    return compare_u64(&b->ns, &a->ns);
}

bool thread_time_build(struct thread_time *time, const struct evidence *e)
{
    *time = (struct thread_time){ .basis = e->basis };
    struct tally tally = { .time = time, .evidence = e };
    bool ok = add_timeline(&tally, &e->waits) &&
              (e->basis == BASIS_WALL || add_timeline(&tally, &e->cpu)) &&
              blame_find_all(time->causes, &tally.pieces, e->facts);
    if (time->idle.count)
        qsort(time->idle.items, time->idle.count, sizeof *time->idle.items, most_idle_first);
    pieces_release(&tally.pieces);
    key_set_release(&tally.seen);
    return ok;
}

void thread_time_release(struct thread_time *time)
{
    free(time->idle.items);
    *time = (struct thread_time){ 0 };
}
