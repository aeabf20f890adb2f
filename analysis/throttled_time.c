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

uint64_t throttled_part(const struct evidence *e, const struct event *event, struct window w)
{
    if (!tells_of_throttling(e) ||
        (e->basis == BASIS_WALL ? really_waited(e, event) : !is_runnable(e, event)))
        return 0;
    return overlap(e, event->thread, window_clip(w, event->time, event->duration));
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
