#include "recorder/ingest/wall.h"

#include <stdlib.h>
#include <string.h>

/* A stretch that has lasted this long is cut by a seal even if more may be learned of it. */
#define MAX_HELD_NS (2 * NS_PER_S)

enum {
    MAX_STACKLESS = 1024, /* for one thread */
    MAX_STACKLESS_IN_ALL = 1 << 20
};

/* A time in which wall sampling saw a thread do one thing. */
struct stretch {
    uint64_t start, end;
    struct taken_stack seen; /* has no stack until a running thread has sent one */
    bool running, signalled; /* `signalled`: the stack is from its own handler, and so is final */
};

struct thread_wall {
    struct stretch current;
    uint64_t changed; /* when `current` began, before any cut */
    /*
     * A running thread is asked for its stack by a timer on its CPU clock. If it seldom runs, these
     * stretches end before the timer fires, and they wait for that stack.
     */
    ARRAY_OF(struct stretch) stackless;
};

/* Samples fall one to each interval, counted from the start of the recording. */
static uint64_t samples_before(const struct open_chunk *chunk, uint64_t time)
{
    uint64_t interval = chunk->tracks[EVENT_WALL]->interval;
    return (time - chunk->start + interval - 1) / interval;
}

static void add_stretch(struct wall_stretches *wall, struct live_thread *thread,
                        const struct stretch *stretch, bool stopped)
{
    struct open_chunk *chunk = wall->chunk;
    struct taken_stack seen = stretch->seen;
    if (!seen.stack)
        seen = (struct taken_stack){ .asgct = STACK_ASGCT_FINE };
    if (!seen.stack && !stopped) {
        seen.stack = stack_with_mark(chunk->profile, 0, "[running]");
        seen.flags = STACK_BROKEN;
    }
    struct event event = {
        .time = stretch->start,
        .duration = stretch->end - stretch->start,
        .weight = stretch->end - stretch->start,
        .count = samples_before(chunk, stretch->end) - samples_before(chunk, stretch->start),
        .thread = identity_id(chunk, thread->identity),
        .stack = seen.stack,
        .activity = ACTIVITY_RUNNING,
    };
    if (!stretch->running || stopped)
        explain_wait(wall->waits, &seen, stopped ? KERNEL_STOPPED : 0, &event);
    if (seen.target && (event.activity == ACTIVITY_NETWORK || event.activity == ACTIVITY_DISK))
        event.attributes = seen.target;
    account_stack(chunk->tracks[EVENT_WALL], &seen, event.count);
    open_chunk_add(chunk, chunk->tracks[EVENT_WALL], &event);
}

static void drop_stackless(struct wall_stretches *wall, struct thread_wall *state)
{
    wall->stackless -= state->stackless.count;
    free(state->stackless.items);
    memset(&state->stackless, 0, sizeof state->stackless);
}

/* `taken` may be NULL. */
static void settle_stackless(struct wall_stretches *wall, struct live_thread *thread,
                             const struct taken_stack *taken)
{
    struct thread_wall *state = thread->wall;
    for (size_t i = 0; i < state->stackless.count; i++) {
        if (taken)
            state->stackless.items[i].seen = *taken;
        add_stretch(wall, thread, &state->stackless.items[i], false);
    }
    drop_stackless(wall, state);
}

void wall_cut(struct wall_stretches *wall, struct live_thread *thread, uint64_t time)
{
    struct thread_wall *state = thread->wall;
    if (!state)
        return;
    struct stretch done = state->current;
    done.end = min_u64(time, wall->chunk->end);
    if (done.end <= done.start)
        return;
    state->current.start = done.end;
    if (state->stackless.count == MAX_STACKLESS)
        settle_stackless(wall, thread, NULL);
    if (!done.seen.stack && !wall->stopped && wall->stackless < MAX_STACKLESS_IN_ALL &&
        ARRAY_PUSH(state->stackless, done))
        wall->stackless++;
    else
        add_stretch(wall, thread, &done, wall->stopped);
}

void wall_change(struct wall_stretches *wall, struct live_thread *thread, uint64_t time,
                 const struct taken_stack *seen)
{
    struct open_chunk *chunk = wall->chunk;
    if (!chunk->tracks[EVENT_WALL] || !chunk->start || thread->is_agent)
        return;
    wall_cut(wall, thread, time);
    if (!thread->wall && !(thread->wall = calloc(1, sizeof *thread->wall))) {
        chunk->profile->out_of_memory = true;
        return;
    }
    struct stretch *current = &thread->wall->current;
    *current = (struct stretch){ .start = max_u64(max_u64(time, chunk->start), current->start),
                                 .running = !seen || seen->flags & STACK_AWAKE };
    if (seen)
        current->seen = *seen;
    thread->wall->changed = current->start;
}

void wall_take_stack(struct wall_stretches *wall, struct live_thread *thread,
                     const struct taken_stack *taken)
{
    if (!thread->wall)
        return;
    settle_stackless(wall, thread, taken);
    /* Where its Java frames are known already, the new stack can only add the native ones. */
    struct stretch *current = &thread->wall->current;
    stack_id known = current->seen.stack;
    if (current->running && !current->signalled &&
        (!known || known == stack_java_part(wall->chunk->profile, taken->stack))) {
        current->seen = *taken;
        current->signalled = true;
    }
}

/* A safepoint is the collector's if it meets a pause, and a pause is reported when it ends. */
static bool may_change(struct wall_stretches *wall, const struct stretch *stretch)
{
    if (stretch->running)
        return !stretch->signalled;
    struct event wait = { .time = stretch->start, .stack = stretch->seen.stack };
    explain_wait(wall->waits, &stretch->seen, 0, &wait);
    return wait.activity == ACTIVITY_SAFEPOINT || wait.activity == ACTIVITY_GC;
}

void wall_seal(struct wall_stretches *wall, struct live_thread *thread, uint64_t time)
{
    if (thread->wall && (wall->stopped || thread->wall->current.start + MAX_HELD_NS < time ||
                         !may_change(wall, &thread->wall->current)))
        wall_cut(wall, thread, time);
}

void wall_expire(struct wall_stretches *wall, struct live_thread *thread, uint64_t time)
{
    if (thread->wall && thread->wall->stackless.count && thread->wall->stackless.items->end < time)
        settle_stackless(wall, thread, NULL);
}

void wall_end(struct wall_stretches *wall, struct live_thread *thread, uint64_t time)
{
    wall_cut(wall, thread, time);
    wall_expire(wall, thread, UINT64_MAX);
    wall_forget(wall, thread);
}

void wall_forget(struct wall_stretches *wall, struct live_thread *thread)
{
    if (thread->wall)
        drop_stackless(wall, thread->wall);
    free(thread->wall);
    thread->wall = NULL;
}

uint64_t wall_still_since(const struct live_thread *thread)
{
    return thread->wall && !thread->wall->current.running ? thread->wall->changed : 0;
}

bool wall_waits_for_lock(struct wall_stretches *wall, const struct live_thread *thread)
{
    const struct stretch *current = &thread->wall->current;
    struct event wait = { .time = current->start, .stack = current->seen.stack };
    explain_wait(wall->waits, &current->seen, 0, &wait);
    return wait.activity == ACTIVITY_LOCK;
}

void wall_carry(struct live_thread *thread, struct copier *copier)
{
    if (!thread->wall)
        return;
    struct taken_stack *seen = &thread->wall->current.seen;
    seen->stack = copy_stack(copier, seen->stack);
    seen->target = copy_attributes(copier, seen->target);
}
