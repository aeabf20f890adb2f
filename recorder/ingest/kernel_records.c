/*
 * Gives each kernel record the next stack of its thread, if that was taken where the record was.
 * Signals coalesce, so one stack may answer several records. No record gets another's stack.
 */
#include "recorder/ingest/state.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_PENDING = 4096, /* for a thread that has our signal blocked */
    SYSCALL_SIZE = 2,   /* a call that is restarted has its pc moved back */
    /* The kernel's part in running a handler, in time on either side and in stack. */
    DELIVERY_NS = 30000,
    HANDLER_STACK_BYTES = 1 << 16,
};

static stack_id user_stack(struct join *join, struct track *track, const struct question *q)
{
    if (q->outcome == ANSWERED || q->outcome == IN_HANDLER)
        account_stack(track, &q->answer, 1);
    if (q->outcome == ANSWERED)
        return q->answer.stack;
    if (q->outcome == IN_HANDLER)
        return stack_with_mark(join, stack_java_part(join, q->answer.stack), "[everytick]");
    if (q->record.flags & KERNEL_NO_USER)
        return stack_with_mark(join, 0, "[thread exit]");
    static const enum loss LOSSES[] = {
        [UNANSWERED] = LOSS_NO_STACK, [DROPPED] = LOSS_AGENT_FULL, [SKIPPED] = LOSS_AGENT_BUSY
    };
    track->accounting.lost[LOSSES[q->outcome]]++;
    stack_id lost = stack_with_mark(join, 0, "[lost]");
    return q->record.user.pc ? stack_with_native(join, lost, q->record.user.pc) : lost;
}

static void add_tick(struct join *join, const struct question *q)
{
    const struct kernel_record *record = &q->record;
    struct track *track = join->sources[record->source];
    struct event tick = { .time = record->time,
                          .weight = record->weight,
                          .count = 1,
                          .thread = join_thread_id(join, record->tid),
                          .stack = stack_with_kernel(join, user_stack(join, track, q), record),
                          .activity = ACTIVITY_RUNNING };
    join_add(join, track, &tick);
}

static void add_wait(struct join *join, const struct question *q)
{
    const struct kernel_record *record = &q->record;
    struct event wait = { .time = record->since,
                          .duration = record->time - record->since,
                          .weight = record->weight,
                          .count = 1,
                          .thread = join_thread_id(join, record->tid),
                          .stack = user_stack(join, join->offcpu, q) };
    if (record->kind == KERNEL_QUEUED) {
        wait.activity = ACTIVITY_RUNQUEUE;
        wait.stack = stack_with_mark(join, stack_java_part(join, wait.stack), "[run queue]");
        join_add(join, join->offcpu, &wait);
        return;
    }

    if (q->outcome == ANSWERED)
        note_place(join, &q->answer);
    struct taken_stack taken = q->answer;
    taken.stack = wait.stack;
    /* That flag tells of when the stack was taken, which for a finished wait is afterwards. */
    if (!(record->flags & KERNEL_OPEN))
        taken.flags &= ~STACK_IN_PAUSE;
    wait.stack = stack_with_kernel(join, wait.stack, record);
    wait.activity = record->flags & KERNEL_NO_SYSCALL ? ACTIVITY_PAGE_FAULT : ACTIVITY_UNKNOWN;
    explain_wait(join, &taken, &wait);
    if (record->flags & KERNEL_WAKER_OURS)
        wait.waker = join_thread_id(join, record->waker.tid);
    else if (record->flags & KERNEL_WAKER_FOREIGN)
        wait.waker = foreign_thread(join, record->waker.tid, record->waker.name);
    wait.waker_stack = q->waker_stack;
    join_add(join, join->offcpu, &wait);
}

static void release(struct join *join, struct question *q)
{
    if (--q->open > 0)
        return;
    if (q->record.kind == KERNEL_TICK)
        add_tick(join, q);
    else
        add_wait(join, q);
    join->unanswered--;
    free(q);
}

static bool same_place(struct user_context recorded, struct user_context taken)
{
    return recorded.sp == taken.sp &&
           (recorded.pc == taken.pc || recorded.pc == taken.pc + SYSCALL_SIZE);
}

static bool inside_handler(const struct kernel_record *record, const struct taken_stack *taken)
{
    uint64_t start = record->kind == KERNEL_TICK ? record->time : record->since;
    uint64_t depth = taken->user.sp - record->user.sp;
    return depth > 0 && depth < HANDLER_STACK_BYTES && start <= taken->done + DELIVERY_NS &&
           record->time + DELIVERY_NS >= taken->time;
}

/* A thread that was asleep when the agent looked, and did not wake before the record ended. */
static bool snapshot_answers(const struct join *join, const struct live_thread *thread,
                             const struct kernel_record *record)
{
    const struct taken_stack *snapshot = &thread->snapshot;
    bool still_asleep =
        snapshot->time <= record->time || record->flags & KERNEL_OPEN || record->time >= join->end;
    return snapshot->stack && same_place(record->user, snapshot->user) &&
           record->kind != KERNEL_TICK && record->since <= snapshot->time && still_asleep;
}

static bool settle_in_handler(struct question *q, const struct taken_stack *taken)
{
    if (!taken->stack || !inside_handler(&q->record, taken))
        return false;
    q->outcome = IN_HANDLER;
    q->answer = *taken;
    return true;
}

static void settle_without(const struct join *join, struct live_thread *thread, struct question *q)
{
    if (snapshot_answers(join, thread, &q->record)) {
        q->outcome = ANSWERED;
        q->answer = thread->snapshot;
    } else {
        (void)settle_in_handler(q, &thread->last);
    }
}

static void forget_pending(struct live_thread *thread, size_t count)
{
    thread->pending.count -= count;
    if (count > 0)
        memmove(thread->pending.items, thread->pending.items + count,
                thread->pending.count * sizeof *thread->pending.items);
}

void answer_questions(struct join *join, struct live_thread *thread,
                      const struct taken_stack *taken)
{
    size_t done = 0;
    for (; done < thread->pending.count; done++) {
        struct pending pending = thread->pending.items[done];
        struct question *q = pending.question;
        if (q->record.time > taken->time)
            break;
        bool dropped = q->record.time <= taken->last_drop;
        bool skipped = q->record.time <= taken->last_skip;
        bool fits =
            !dropped && !skipped &&
            same_place(pending.as_waker ? q->record.waker.user : q->record.user, taken->user);
        if (pending.as_waker) {
            q->waker_stack = fits ? stack_java_part(join, taken->stack) : 0;
        } else if (fits) {
            q->outcome = ANSWERED;
            q->answer = *taken;
        } else if (!settle_in_handler(q, taken)) {
            q->outcome = dropped ? DROPPED : skipped ? SKIPPED : UNANSWERED;
            settle_without(join, thread, q);
        }
        release(join, q);
    }
    forget_pending(thread, done);
    thread->last = *taken;
}

void expire_questions(struct join *join, struct live_thread *thread, uint64_t time)
{
    size_t done = 0;
    for (; done < thread->pending.count; done++) {
        struct pending pending = thread->pending.items[done];
        if (pending.question->record.time > time)
            break;
        if (!pending.as_waker) {
            /* With the agent's buffer full, no later stack may come to say so. */
            pending.question->outcome =
                pending.question->record.time <= join->last_drop ? DROPPED : UNANSWERED;
            settle_without(join, thread, pending.question);
        }
        release(join, pending.question);
    }
    forget_pending(thread, done);
}

static void ask(struct join *join, struct live_thread *thread, struct question *q, bool as_waker)
{
    if (!thread)
        return;
    if (thread->pending.count == MAX_PENDING)
        expire_questions(join, thread,
                         thread->pending.items[MAX_PENDING / 2].question->record.time);
    q->open += ARRAY_PUSH(thread->pending, (struct pending){ q, as_waker });
}

static void take_totals(struct join *join, struct live_thread *thread,
                        const struct kernel_record *record)
{
    thread->totals =
        (struct thread_totals){ max_u64(record->totals.cpu, thread->totals.cpu),
                                max_u64(record->totals.blocked, thread->totals.blocked),
                                max_u64(record->totals.queued, thread->totals.queued) };
    thread_id id = profile_thread(join, thread);
    if (!id)
        return;
    struct thread *shown = &join->profile->threads.items[id];
    shown->has_totals = true;
    shown->cpu_ns = thread->totals.cpu - thread->totals_before.cpu;
    shown->blocked_ns = thread->totals.blocked - thread->totals_before.blocked;
    shown->runqueue_ns = thread->totals.queued - thread->totals_before.queued;
}

/* A wait that was open when the profile was last written counts only for the rest of it. */
static bool clip_wait(struct live_thread *thread, struct kernel_record *wait)
{
    if (wait->time <= thread->waits_until || wait->time <= wait->since)
        return false;
    if (wait->since < thread->waits_until) {
        wait->since = thread->waits_until;
        wait->weight = wait->time - wait->since;
    }
    if (wait->flags & KERNEL_OPEN)
        thread->waits_until = wait->time;
    return true;
}

void join_take_kernel(void *context, const struct kernel_record *record)
{
    struct join *join = context;
    struct live_thread *thread = live_thread_of(join, record->tid);
    bool is_tick = record->kind == KERNEL_TICK;
    if (!thread || (is_tick ? record->source >= MAX_EVENTS || !join->sources[record->source]
                            : !join->offcpu || thread->is_agent))
        return;
    if (record->kind == KERNEL_TOTALS) {
        take_totals(join, thread, record);
        return;
    }

    size_t size =
        offsetof(struct kernel_record, frames[min_u64(record->frame_count, KERNEL_MAX_FRAMES)]);
    struct question *q = calloc(1, offsetof(struct question, record) + size);
    if (!q) {
        join->profile->out_of_memory = true;
        return;
    }
    memcpy(&q->record, record, size);
    q->record.time += join->epoch_offset;
    q->record.since += join->epoch_offset;

    /* An open wait that began after the agent looked is left for later, while there is a later. */
    bool open = record->flags & KERNEL_OPEN;
    if (open)
        settle_without(join, thread, q);
    bool wanted = is_tick ? q->record.time >= join->start && q->record.time <= join->end
                          : (!open || q->outcome == ANSWERED || join->end != UINT64_MAX) &&
                                clip_wait(thread, &q->record);
    if (!wanted) {
        free(q);
        return;
    }

    q->open = 1;
    join->unanswered++;
    if (!open && !(record->flags & KERNEL_NO_USER))
        ask(join, thread, q, false);
    if (record->flags & KERNEL_WAKER_OURS)
        ask(join, live_thread_of(join, record->waker.tid), q, true);
    release(join, q);
}
