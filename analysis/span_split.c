/*
 * Time is charged in order of how well it is known. Pauses come first, whatever the thread was
 * doing. Then come unmounted stretches and the waits that were measured one by one. Samples are
 * scaled to fit the room that is left, and what remains after them is CPU or unknown.
 */
#include "analysis/span_split.h"

#include "common/search.h"

#include <stdlib.h>
#include <string.h>

enum {
    STEPS_PER_ITEM = 64,
    STEPS_AT_LEAST = 20 * 1000 * 1000,
};

static int compare_unmounts(const void *left, const void *right)
{
    const struct unmount *a = left;
    const struct unmount *b = right;
    int order = compare_u64(&a->virtual_thread, &b->virtual_thread);
    return order ? order : compare_u64(&a->time, &b->time);
}

static size_t event_count(const struct timeline *t)
{
    return t->track ? t->track->events.count : 0;
}

bool splitter_init(struct splitter *s, const struct evidence *e)
{
    const struct span_set *spans = e->profile->spans;
    size_t count = spans->unmounts.count;
    size_t items = count + spans->kept.count + event_count(&e->waits) + event_count(&e->cpu);
    *s = (struct splitter){
        .evidence = e,
        .unmounts = calloc(count + 1, sizeof *s->unmounts),
        .unmount_count = count,
        .steps_left = STEPS_AT_LEAST + STEPS_PER_ITEM * (uint64_t)items,
    };
    if (!s->unmounts)
        return false;
    if (count)
        memcpy(s->unmounts, spans->unmounts.items, count * sizeof *s->unmounts);
    qsort(s->unmounts, count, sizeof *s->unmounts, compare_unmounts);
    return true;
}

void splitter_release(struct splitter *s)
{
    free(s->unmounts);
    pieces_release(&s->pieces);
    pieces_release(&s->samples);
}

static bool take_step(struct splitter *s)
{
    return s->steps_left && s->steps_left--;
}

static void add_piece(struct splitter *s, struct pieces *to, struct piece piece)
{
    if (piece.ns && !ARRAY_PUSH(to->list, piece))
        s->out_of_memory = true;
}

static uint64_t unpaused(const struct splitter *s, struct window w)
{
    return window_length(w) - pause_overlap(s->pauses, w);
}

static void add_wait(struct splitter *s, const struct moment *moment, struct window w)
{
    const struct evidence *e = s->evidence;
    const struct event *event = moment->event;
    struct piece piece = {
        .ns = unpaused(s, window_clip(w, event->time, event->duration)),
        .stack = event->stack,
        .waker = moment->released_by->waker,
        .waker_stack = moment->released_by->waker_stack,
        .cause = wait_cause(e, event),
        .attributes = event->attributes,
    };
    bool sampled = event->weight > event->duration;
    if (sampled)
        piece.ns = scale_u64(piece.ns, event->weight, event->duration);
    add_piece(s, sampled ? &s->samples : &s->pieces, piece);
}

/*
 * A wall stretch says where the thread was at each of its samples, and guesses that it stayed
 * until the next. Only the samples taken within `w` count: the guess that reaches in from before
 * belongs to the thread's previous work.
 */
static void add_wall_samples(struct splitter *s, const struct moment *moment, struct window w)
{
    const struct event *event = moment->event;
    const struct stack_facts *facts = s->evidence->facts;
    struct window shared = window_clip(w, event->time, event->duration);
    if (!window_length(shared) || event_idle_kind(facts, event))
        return;
    uint64_t interval = s->evidence->waits.track->interval;
    uint64_t count = interval ? end_of(event->duration, interval / 2) / interval : event->count;
    count = max_u64(count, 1);
    uint64_t step = max_u64(event->duration / count, 1);
    uint64_t before = shared.from > event->time ? (shared.from - event->time - 1) / step + 1 : 0;
    uint64_t until = (shared.to - event->time - 1) / step + 1;
    uint64_t ns = (min_u64(until, count) - min_u64(before, count)) * step;
    add_piece(s, &s->samples,
              (struct piece){ .ns = scale_u64(ns, unpaused(s, shared), window_length(shared)),
                              .stack = event->stack,
                              .waker = moment->released_by->waker,
                              .waker_stack = moment->released_by->waker_stack,
                              .cause = event_cause(facts, event),
                              .attributes = event->attributes });
    s->widest_sample = max_u64(s->widest_sample, step);
}

static void add_cpu_sample(struct splitter *s, const struct event *event)
{
    s->sampled_cpu_ns = end_of(s->sampled_cpu_ns, event->weight);
    if (s->evidence->basis != BASIS_WALL)
        add_piece(s, &s->pieces,
                  (struct piece){ .ns = event->weight, .stack = event->stack, .cause = CAUSE_CPU });
}

/* Collects what one platform thread did during `w`. */
static void add_mounted(struct splitter *s, thread_id thread, struct window w)
{
    const struct evidence *e = s->evidence;
    if (!thread) {
        add_piece(s, &s->pieces, (struct piece){ .ns = unpaused(s, w), .cause = CAUSE_UNKNOWN });
        return;
    }
    struct moment_range waits = timeline_from(&e->waits, thread, w.from);
    for (; waits.next != waits.end && waits.next->event->time < w.to && take_step(s);
         waits.next++) {
        if (e->basis == BASIS_WALL)
            add_wall_samples(s, waits.next, w);
        else
            add_wait(s, waits.next, w);
    }
    struct moment_range cpu = timeline_from(&e->cpu, thread, w.from);
    for (; cpu.next != cpu.end && cpu.next->event->time < w.to && take_step(s); cpu.next++)
        add_cpu_sample(s, cpu.next->event);
}

static size_t first_unmount(const struct splitter *s, const struct span *span)
{
    struct unmount key = { .virtual_thread = span->virtual_thread, .time = span->time };
    return PARTITION_POINT(i, s->unmount_count, compare_unmounts(&s->unmounts[i], &key) < 0);
}

/* Carriers that disagree mean that an unmount was lost, and the stretch is nobody's for certain. */
static thread_id carrier_between(thread_id resumed_on, thread_id left)
{
    return !resumed_on || resumed_on == left ? left : 0;
}

static void follow_thread(struct splitter *s, const struct span *span, struct window rest)
{
    thread_id resumed_on = 0;
    size_t at = span->virtual_thread ? first_unmount(s, span) : s->unmount_count;
    for (; at < s->unmount_count && take_step(s); at++) {
        const struct unmount *unmount = &s->unmounts[at];
        if (unmount->virtual_thread != span->virtual_thread || unmount->time >= rest.to)
            break;
        /* Each JVM numbers its virtual threads for itself. */
        if (pauses_of(s->evidence, unmount->left) != s->pauses)
            continue;
        struct window away = window_clip(rest, unmount->time, unmount->duration);
        add_mounted(s, carrier_between(resumed_on, unmount->left),
                    (struct window){ rest.from, away.from });
        add_piece(s, &s->pieces,
                  (struct piece){
                      .ns = unpaused(s, away), .stack = unmount->stack, .cause = CAUSE_UNMOUNTED });
        rest.from = max_u64(away.from, away.to);
        resumed_on = unmount->resumed;
    }
    add_mounted(s, carrier_between(resumed_on, span->thread), rest);
}

/* Returns the room that is left. CPU samples are there for their stacks, and take none. */
static uint64_t charge_measured(struct splitter *s, uint64_t room, struct span_split *out)
{
    for (size_t i = 0; i < s->pieces.list.count; i++) {
        struct piece *piece = &s->pieces.list.items[i];
        if (piece->cause == CAUSE_CPU)
            continue;
        piece->ns = min_u64(piece->ns, room);
        out->ns[piece->cause] += piece->ns;
        room -= piece->ns;
    }
    return room;
}

static uint64_t charge_samples(struct splitter *s, uint64_t room, struct span_split *out)
{
    uint64_t weight = 0;
    for (size_t i = 0; i < s->samples.list.count; i++)
        weight = end_of(weight, s->samples.list.items[i].ns);
    /* Wall samples also speak for the call's two ends, but not for a gap in the sampling. */
    uint64_t reach = 0;
    if (s->evidence->basis == BASIS_WALL)
        reach = scale_u64(max_u64(s->widest_sample, s->evidence->waits.track->interval), 2, 1);
    uint64_t covered = min_u64(room, end_of(weight, reach));
    for (size_t i = 0; i < s->samples.list.count; i++) {
        struct piece piece = s->samples.list.items[i];
        uint64_t share = min_u64(covered, scale_u64(piece.ns, covered, weight));
        weight -= min_u64(weight, piece.ns);
        covered -= share;
        room -= share;
        piece.ns = share;
        out->ns[piece.cause] += share;
        add_piece(s, &s->pieces, piece);
    }
    return room;
}

static uint64_t cpu_within(const struct splitter *s, uint64_t room)
{
    const struct evidence *e = s->evidence;
    if (e->basis == BASIS_WALL)
        return 0;
    uint64_t interval = e->cpu.track ? e->cpu.track->interval : 0;
    if (e->basis == BASIS_OFFCPU && !samples_refute(s->sampled_cpu_ns, room, interval))
        return room;
    return min_u64(room, s->sampled_cpu_ns);
}

bool splitter_split(struct splitter *s, const struct span *span, struct span_split *out)
{
    struct window w = { span->time, end_of(span->time, span->duration) };
    s->pauses = pauses_of(s->evidence, span->thread);
    *out = (struct span_split){ .pause_ns = pause_overlap(s->pauses, w) };
    out->ns[CAUSE_GC] = out->pause_ns;
    uint64_t room = span->duration - out->pause_ns;

    s->pieces.list.count = s->samples.list.count = 0;
    s->sampled_cpu_ns = s->widest_sample = 0;
    follow_thread(s, span, w);
    if (!s->steps_left) {
        s->pieces.list.count = s->sampled_cpu_ns = 0;
        out->ns[CAUSE_UNKNOWN] = room;
        return false;
    }
    room = charge_samples(s, charge_measured(s, room, out), out);
    uint64_t cpu = cpu_within(s, room);
    out->ns[CAUSE_CPU] += cpu;
    out->ns[CAUSE_UNKNOWN] += room - cpu;
    return true;
}
