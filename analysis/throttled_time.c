#include "analysis/throttled_time.h"

static uint64_t overlap(const struct evidence *e, thread_id thread, struct window w)
{
    return throttle_overlap(&e->throttles, thread_at(e->profile, thread)->jvm, w);
}

static bool tells_of_throttling(const struct evidence *e)
{
    return e->throttles.windows.count && (e->basis == BASIS_OFFCPU || e->basis == BASIS_WALL);
}

static bool is_runnable(const struct evidence *e, const struct event *event)
{
    return wait_cause(e, event) == throttling_hides_in(e->basis);
}

uint64_t throttled_in_event(const struct evidence *e, const struct event *event)
{
    if (!tells_of_throttling(e) || !is_runnable(e, event))
        return 0;
    struct window w = { event->time, end_of(event->time, event->duration) };
    return scale_u64(overlap(e, event->thread, w), event->weight, event->duration);
}

/*
 * The wall sampler is throttled with the rest of the JVM, and its next sample then stands for all
 * the time that it missed. So a short wait that seems to begin in a throttle really began after it.
 */
static bool really_waited(const struct evidence *e, const struct event *event)
{
    uint32_t jvm = thread_at(e->profile, event->thread)->jvm;
    struct window began_in = throttle_at(&e->throttles, jvm, event->time);
    return !is_runnable(e, event) && !waits_for_work(e, event) &&
           event->duration / 2 >= window_length(began_in);
}

uint64_t throttled_at_work(const struct evidence *e, thread_id thread, struct window w)
{
    uint64_t all_ns = tells_of_throttling(e) && thread ? overlap(e, thread, w) : 0;
    if (!all_ns)
        return 0;
    bool sampled = e->basis == BASIS_WALL;
    uint64_t ns = 0;
    for (struct moment_range waits = timeline_within(&e->waits, thread, w); waits.next != waits.end;
         waits.next++) {
        const struct event *event = waits.next->event;
        if (sampled ? really_waited(e, event) : is_runnable(e, event))
            ns = end_of(ns, overlap(e, thread, window_clip(w, event->time, event->duration)));
    }
    ns = min_u64(ns, all_ns);
    return min_u64(sampled ? all_ns - ns : ns,
                   window_length(w) - pause_overlap(pauses_of(e, thread), w));
}

/* `cause` is REQUEST_CAUSE_COUNT for every cause that has code to blame. */
static bool matches(const struct piece *piece, enum cause cause)
{
    return cause == REQUEST_CAUSE_COUNT ? has_code_to_blame(piece->cause) : piece->cause == cause;
}

/* Takes from each such piece in proportion. */
static uint64_t take_from(struct pieces *pieces, enum cause cause, uint64_t ns)
{
    uint64_t there = 0;
    for (size_t i = 0; i < pieces->list.count; i++)
        if (matches(&pieces->list.items[i], cause))
            there = end_of(there, pieces->list.items[i].ns);
    uint64_t taken = 0;
    ns = min_u64(ns, there);
    for (size_t i = 0; i < pieces->list.count; i++) {
        struct piece *piece = &pieces->list.items[i];
        if (!matches(piece, cause))
            continue;
        uint64_t share = min_u64(piece->ns, scale_u64(piece->ns, ns - taken, there));
        there -= min_u64(there, piece->ns);
        piece->ns -= share;
        taken += share;
    }
    return taken;
}

uint64_t take_throttled(const struct evidence *e, struct pieces *pieces, uint64_t ns)
{
    if (!ns)
        return 0;
    if (e->basis != BASIS_WALL)
        return take_from(pieces, CAUSE_RUNQUEUE, ns);
    uint64_t taken = take_from(pieces, CAUSE_UNKNOWN, ns);
    taken += take_from(pieces, CAUSE_CPU, ns - taken);
    return taken + take_from(pieces, REQUEST_CAUSE_COUNT, ns - taken);
}
