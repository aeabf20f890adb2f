/* Turns the changes that wall sampling reports into stretches of time. */
#include "recorder/ingest/state.h"

#include <stdlib.h>
#include <string.h>

/* A running thread answers at its next clock tick, which for one that seldom runs takes a while. */
enum {
    MAX_STACKLESS = 1024,
    MAX_STACKLESS_IN_ALL = 1 << 20
};

/* Samples fall one to each interval, counted from the start of the recording. */
static uint64_t samples_before(const struct join *join, uint64_t time)
{
    uint64_t interval = join->wall->interval;
    return (time - join->start + interval - 1) / interval;
}

static void add_stretch(struct join *join, struct live_thread *thread,
                        const struct stretch *stretch)
{
    struct taken_stack seen = stretch->seen;
    if (!seen.stack)
        seen = (struct taken_stack){ .stack = stack_with_mark(join, 0, "[running]"),
                                     .flags = STACK_BROKEN,
                                     .asgct = STACK_ASGCT_FINE };
    struct event event = {
        .time = stretch->start,
        .duration = stretch->end - stretch->start,
        .weight = stretch->end - stretch->start,
        .count = samples_before(join, stretch->end) - samples_before(join, stretch->start),
        .thread = profile_thread(join, thread),
        .stack = seen.stack,
        .activity = stretch->running ? ACTIVITY_RUNNING : ACTIVITY_UNKNOWN,
    };
    if (!stretch->running)
        explain_wait(join, &seen, &event);
    account_stack(join->wall, &seen, event.count);
    join_add(join, join->wall, &event);
}

static void forget_stackless(struct join *join, struct live_thread *thread)
{
    join->stackless -= thread->stackless.count;
    free(thread->stackless.items);
    memset(&thread->stackless, 0, sizeof thread->stackless);
}

static void settle_stackless(struct join *join, struct live_thread *thread,
                             const struct taken_stack *taken)
{
    for (size_t i = 0; i < thread->stackless.count; i++) {
        if (taken)
            thread->stackless.items[i].seen = *taken;
        add_stretch(join, thread, &thread->stackless.items[i]);
    }
    forget_stackless(join, thread);
}

/* Ends the current stretch at `time`, and lets it go on from there. */
static void cut(struct join *join, struct live_thread *thread, uint64_t time)
{
    struct stretch done = thread->stretch;
    done.end = min_u64(time, join->end);
    if (!done.open || done.end <= done.start)
        return;
    thread->stretch.start = done.end;
    if (thread->stackless.count == MAX_STACKLESS)
        settle_stackless(join, thread, NULL);
    if (!done.seen.stack && join->stackless < MAX_STACKLESS_IN_ALL &&
        ARRAY_PUSH(thread->stackless, done))
        join->stackless++;
    else
        add_stretch(join, thread, &done);
}

void wall_change(struct join *join, struct live_thread *thread, uint64_t time,
                 const struct taken_stack *seen)
{
    if (!join->wall || !join->start || thread->is_agent)
        return;
    cut(join, thread, time);
    thread->stretch =
        (struct stretch){ .start = max_u64(max_u64(time, join->start), thread->stretch.start),
                          .open = true,
                          .running = !seen || seen->flags & STACK_AWAKE };
    if (seen)
        thread->stretch.seen = *seen;
}

void wall_leave_out(struct join *join, struct live_thread *thread)
{
    thread->stretch = (struct stretch){ 0 };
    forget_stackless(join, thread);
}

void wall_answer(struct join *join, struct live_thread *thread, const struct taken_stack *taken)
{
    if (!join->wall)
        return;
    settle_stackless(join, thread, taken);
    /* Where its Java frames are known already, the answer can only add the native ones. */
    struct stretch *now = &thread->stretch;
    if (now->running && !now->answered &&
        (!now->seen.stack || now->seen.stack == stack_java_part(join, taken->stack))) {
        now->seen = *taken;
        now->answered = true;
    }
}

void wall_flush(struct join *join, struct live_thread *thread, uint64_t time, bool all)
{
    if (!join->wall)
        return;
    cut(join, thread, time);
    if (all)
        settle_stackless(join, thread, NULL);
}
