#include "analysis/span_behind.h"

static uint64_t group_of(const struct evidence *e, enum cause cause, stack_id stack)
{
    return key_pair(cause, site_method(e->facts, stack));
}

/* A virtual thread is left out: most of its waits are off its carriers, and have no waker. */
bool span_behind_add(struct span_behind *b, const struct span *span, uint32_t weight)
{
    struct follower *f = &b->follower;
    const struct evidence *e = f->evidence;
    struct window w = { span->time, end_of(span->time, span->duration) };
    struct moment_range waits =
        timeline_within(&e->waits, span->virtual_thread ? 0 : span->thread, w);
    follower_begin(f);
    for (; waits.next != waits.end && budget_take(&f->budget); waits.next++) {
        const struct event *wait = waits.next->event;
        f->found.count = 0;
        if (is_wait_for_thread(e, wait))
            follow_wait(f, waits.next, w);
        for (size_t i = 0; i < f->found.count; i++) {
            struct behind behind = f->found.items[i];
            behind.ns = scale_u64(behind.ns, weight, 1);
            if (!behind_tally_add(&b->tally, e->profile, e->facts,
                                  group_of(e, wait_cause(e, wait), wait->stack), &behind))
                return false;
        }
    }
    return !f->out_of_memory;
}

void span_behind_finish(struct span_behind *b, struct span_summary *summary)
{
    const enum cause causes[ARRAY_SIZE(summary->behind)] = { CAUSE_LOCK, CAUSE_PARK };
    for (size_t i = 0; i < ARRAY_SIZE(causes); i++) {
        struct blame *blame = &summary->tail[causes[i]];
        summary->behind[i] = behind_tally_top(
            &b->tally, group_of(b->follower.evidence, causes[i], blame->stack), blame->stack_ns);
        blame->behind = &summary->behind[i];
    }
    behind_tally_release(&b->tally);
}

void span_behind_release(struct span_behind *b)
{
    follower_release(&b->follower);
    behind_tally_release(&b->tally);
}
