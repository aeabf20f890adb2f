/*
 * A request is followed backwards from its reply: along a leg to its start, through its queue to
 * the leg that submitted it, and from a wait for another of its legs into that one. Where there is
 * no leg, a thread's time counts only while nothing shows that it was at other work.
 */
#include "analysis/request_path.h"

enum {
    /* A wait that no waker explains is for the leg that ended within this much of it, */
    JOIN_SLACK_NS = 2 * NS_PER_MS,
    JOIN_SLACK_PART = 20, /* and a part in so many of its length. */
    TURNS_PER_LEG = 4,
};

bool thread_is_event_loop(const struct evidence *e, thread_id thread, uint64_t time)
{
    const struct timeline *timelines[] = { &e->waits, &e->cpu };
    for (size_t i = 0; i < ARRAY_SIZE(timelines); i++) {
        struct moment_range all = timeline_from(timelines[i], thread, 0);
        const struct moment *next = timeline_from(timelines[i], thread, time).next;
        if ((next != all.end && stack_in_event_loop(e->facts, next->event->stack)) ||
            (next != all.next && stack_in_event_loop(e->facts, next[-1].event->stack)))
            return true;
    }
    return false;
}

/* Gives this step all that is left from `from` on. */
static void add_step(struct request_path *path, enum step_kind kind, uint64_t from, struct leg leg)
{
    struct step step = {
        kind, { max_u64(from, path->left.from), path->left.to }, .leg = leg, .joined = path->joined
    };
    if (!window_length(step.time))
        return;
    path->left.to = step.time.from;
    if (!ARRAY_PUSH(path->steps, step))
        path->splitter->out_of_memory = true;
}

/* The signs, within a stretch, that a thread was not at work for one request all through it. */
struct breaks {
    bool found;
    uint64_t first, last; /* at the stretch's far end where even that much is in doubt */
};

static void add_break(struct breaks *breaks, uint64_t from, uint64_t to)
{
    breaks->first = breaks->found ? min_u64(breaks->first, from) : from;
    breaks->last = breaks->found ? max_u64(breaks->last, to) : to;
    breaks->found = true;
}

static struct breaks find_breaks(struct request_path *path, thread_id thread, struct window w)
{
    const struct evidence *e = path->index->evidence;
    struct breaks breaks = { 0 };
    struct moment_range waits = timeline_from(&e->waits, thread, w.from);
    for (; waits.next != waits.end && waits.next->event->time < w.to; waits.next++) {
        const struct event *event = waits.next->event;
        if (!splitter_take_step(path->splitter))
            return (struct breaks){ true, w.from, w.to };
        if (waits.next->end > w.from && waits_for_work(e, event))
            add_break(&breaks, max_u64(event->time, w.from), min_u64(waits.next->end, w.to));
    }
    struct mark_range marks = marks_within(path->index, thread, w);
    if (marks.next != marks.end) {
        const struct mark *last = marks.end - 1;
        bool first_in_doubt =
            marks.next->sampled && (!breaks.found || marks.next->time < breaks.first);
        bool last_in_doubt = last->sampled && (!breaks.found || last->time > breaks.last);
        add_break(&breaks, first_in_doubt ? w.from : marks.next->time,
                  last_in_doubt ? w.to : last->time);
    }
    /* A loop goes from one request's work to another's with no sign of it. */
    if (breaks.found && thread_is_event_loop(e, thread, w.from))
        return (struct breaks){ true, w.from, w.to };
    return breaks;
}

/*
 * When a thread that shows no break in `w` took up the work that it has at the end: at its birth,
 * or after a wait for a task in a queue that no rule knows. w.to when that cannot be told.
 */
static uint64_t taken_up_at(const struct evidence *e, thread_id thread, struct window w)
{
    struct moment_range all = timeline_from(&e->waits, thread, 0);
    if (all.next == all.end)
        return w.to;
    if (all.next->event->time >= w.from)
        return all.next->event->time;
    const struct moment *wait = timeline_from(&e->waits, thread, w.from).next;
    bool was_parked =
        wait != all.end && wait->event->time < w.from && wait_cause(e, wait->event) == CAUSE_PARK;
    return was_parked ? wait->end : w.to;
}

/*
 * Covers the time back to `from`, which is in no leg. `first` is known to have had the request as
 * that time began, and `last` as it ended. Either may be 0.
 */
static void cross_gap(struct request_path *path, uint64_t from, thread_id first, thread_id last)
{
    struct window gap = { max_u64(from, path->left.from), path->left.to };
    if (!window_length(gap))
        return;
    if (last) {
        struct breaks breaks = find_breaks(path, last, gap);
        uint64_t since = breaks.found    ? breaks.last
                         : last == first ? gap.from
                                         : taken_up_at(path->index->evidence, last, gap);
        add_step(path, last == first && !breaks.found ? STEP_RUN : STEP_NEARBY, since,
                 (struct leg){ .thread = last });
    }
    if (first) {
        struct breaks breaks = find_breaks(path, first, gap);
        if (breaks.found)
            add_step(path, STEP_UNFOLLOWED, breaks.first, (struct leg){ 0 });
        add_step(path, last || breaks.found ? STEP_NEARBY : STEP_RUN, gap.from,
                 (struct leg){ .thread = first });
    }
    add_step(path, STEP_UNFOLLOWED, gap.from, (struct leg){ 0 });
}

static bool of_same_jvm(const struct request_path *path, thread_id a, thread_id b)
{
    return pauses_of(path->index->evidence, a) == pauses_of(path->index->evidence, b);
}

/* The platform thread that ran the leg just before `time`, or 0. */
static thread_id thread_of(const struct request_path *path, const struct leg *leg, uint64_t time)
{
    if (leg->start >= time || leg->end < time)
        return 0;
    struct unmount_range range = splitter_unmounts(path->splitter, leg, time);
    while (range.end != range.next) {
        const struct unmount *last = --range.end;
        if (of_same_jvm(path, last->left, leg->thread))
            return end_of(last->time, last->duration) <= time ? last->resumed : 0;
    }
    return leg->thread;
}

static const struct leg *leg_on(const struct request_path *path, thread_id thread, uint64_t time)
{
    for (size_t i = path->legs.count; thread && i-- > 0;)
        if (thread_of(path, &path->legs.first[i], time) == thread)
            return &path->legs.first[i];
    return NULL;
}

/*
 * The leg that ended nearest to the time that is left. One that was still running then may have
 * handed the request on, unless some other thread is known to have.
 */
static const struct leg *leg_before(const struct request_path *path, bool may_be_running)
{
    uint64_t time = path->left.to;
    const struct leg *best = NULL;
    for (size_t i = 0; i < path->legs.count; i++) {
        const struct leg *leg = &path->legs.first[i];
        bool begun = (leg->thread ? leg->start : leg->queued) < time;
        if (begun && (may_be_running || leg->end <= time) &&
            (!best || distance_u64(leg->end, time) < distance_u64(best->end, time)))
            best = leg;
    }
    return best;
}

/* The other leg that `waiter` waited for during `wait`, or NULL. */
static const struct leg *leg_awaited(const struct request_path *path, const struct leg *waiter,
                                     struct window wait, thread_id waker, uint64_t slack)
{
    wait.to = min_u64(wait.to, path->left.to);
    const struct leg *best = leg_on(path, waker, wait.to);
    uint64_t limit = slack + JOIN_SLACK_NS + window_length(wait) / JOIN_SLACK_PART;
    uint64_t nearest = limit;
    bool best_had_ended = false;
    for (size_t i = best ? 0 : path->legs.count; i-- > 0;) {
        const struct leg *leg = &path->legs.first[i];
        bool may_have_woken = !waker || leg->virtual_thread || leg->thread == waker;
        uint64_t distance = distance_u64(leg->end, wait.to);
        if (leg == waiter || !may_have_woken || leg->queued >= wait.to || leg->end <= wait.from ||
            distance >= limit)
            continue;
        /* A task that nobody waits for is cut off with its request, and so seems to end with it. */
        bool had_ended = leg->end < waiter->end;
        if (had_ended == best_had_ended ? distance < nearest : had_ended) {
            best = leg;
            nearest = distance;
            best_had_ended = had_ended;
        }
    }
    /* Two legs that are both waiting at the end must not lead to each other. */
    bool goes_back = best && min_u64(best->end, wait.to) < path->left.to;
    return best && best != waiter && (goes_back || best > waiter) ? best : NULL;
}

struct join {
    const struct leg *awaited; /* NULL when there is none */
    uint64_t time;
    stack_id stack;
};

static struct join last_virtual_join(struct request_path *path, const struct leg *leg)
{
    struct unmount_range range = splitter_unmounts(path->splitter, leg, path->left.to);
    while (range.end != range.next && splitter_take_step(path->splitter)) {
        const struct unmount *unmount = --range.end;
        if (!of_same_jvm(path, unmount->left, leg->thread) ||
            splitter_unmount_cause(path->splitter, unmount) != CAUSE_PARK)
            continue;
        struct window wait = { unmount->time, end_of(unmount->time, unmount->duration) };
        const struct leg *awaited = leg_awaited(path, leg, wait, 0, 0);
        if (awaited)
            return (struct join){ awaited, min_u64(awaited->end, wait.to), unmount->stack };
    }
    return (struct join){ 0 };
}

/* The last time that a leg waited for another of the request's. */
static struct join last_join(struct request_path *path, const struct leg *leg)
{
    const struct evidence *e = path->index->evidence;
    if (path->legs.count < 2)
        return (struct join){ 0 };
    if (leg->virtual_thread)
        return last_virtual_join(path, leg);
    uint64_t slack = e->basis == BASIS_WALL ? 2 * e->waits.track->interval : 0;
    struct moment_range waits =
        timeline_within(&e->waits, leg->thread, (struct window){ leg->start, path->left.to });
    while (waits.end != waits.next && splitter_take_step(path->splitter)) {
        const struct event *event = (--waits.end)->event;
        if (wait_cause(e, event) != CAUSE_PARK || waits_for_work(e, event))
            continue;
        struct window wait = { event->time, end_of(event->time, event->duration) };
        const struct leg *awaited = leg_awaited(path, leg, wait, event->waker, slack);
        if (awaited)
            return (struct join){ awaited, min_u64(awaited->end, wait.to), event->stack };
    }
    return (struct join){ 0 };
}

/* `later` is the leg that the request went on to wait for, or NULL. */
static bool is_slowest_of_several(const struct request_path *path, const struct leg *leg,
                                  const struct leg *later)
{
    if (later && later->queued < leg->end)
        return false;
    for (size_t i = 0; i < path->legs.count; i++) {
        const struct leg *other = &path->legs.first[i];
        if (other->submitter == leg->submitter && other->end < leg->end &&
            end_of(other->end, JOIN_SLACK_NS) > leg->queued)
            return true;
    }
    return false;
}

/* Returns the thread that had the request where the legs leave off, or 0. */
static thread_id follow_legs(struct request_path *path, thread_id thread)
{
    const struct leg *leg = NULL;
    const struct leg *later = NULL;
    bool at_reply = true;
    for (size_t turn = 0; turn < TURNS_PER_LEG * path->legs.count && window_length(path->left);
         turn++) {
        if (!leg)
            leg = leg_on(path, thread, path->left.to);
        if (!leg) {
            leg = leg_before(path, !thread);
            leg = leg ? leg : leg_before(path, true);
            if (!leg)
                break;
            /* A server can call a request complete before it has written the reply. */
            cross_gap(path, leg->end, at_reply && leg->thread == thread ? thread : 0, thread);
        }
        at_reply = false;
        struct join join = last_join(path, leg);
        add_step(path, STEP_RUN, join.awaited ? join.time : leg->start, *leg);
        if (!join.awaited) {
            bool is_first = leg == path->legs.first && !leg->submitter;
            add_step(path, is_first ? STEP_UNREAD : STEP_QUEUED, leg->queued, *leg);
            if (leg->scheduled)
                add_step(path, STEP_TIMER, leg->scheduled, *leg);
        }
        thread = join.awaited ? 0 : leg->submitter;
        leg = join.awaited;
        path->joined =
            (struct join_site){ join.stack, leg && is_slowest_of_several(path, leg, later) };
        later = leg ? leg : later;
    }
    path->joined = (struct join_site){ 0 };
    return thread;
}

void request_path_trace(struct request_path *path, const struct request *request,
                        const struct request *probe, bool open)
{
    struct window whole = request_window(request);
    uint64_t recorded_from = max_u64(whole.from, path->index->evidence->profile->start);
    path->steps.count = 0;
    path->legs = probe ? request_legs(path->index, probe) : (struct leg_range){ 0 };
    path->left = (struct window){ max_u64(request_read_time(request), recorded_from), whole.to };
    thread_id last = follow_legs(path, open ? 0 : request->writer);
    cross_gap(path, 0, request->reader, last);
    path->left.from = recorded_from;
    add_step(path, STEP_UNREAD, 0, (struct leg){ .thread = request->reader });
    path->left.from = whole.from;
    add_step(path, STEP_UNFOLLOWED, 0, (struct leg){ 0 });
}
