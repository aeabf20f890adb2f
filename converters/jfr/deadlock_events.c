#include "converters/jfr/deadlock_events.h"

#include "profile/deadlocks.h"

void put_deadlock_events(struct buffer *b, struct pool_writer *pools, const struct profile *p,
                         uint64_t origin)
{
    for (size_t i = 0; i < p->deadlocked.count; i++) {
        const struct deadlocked *wait = &p->deadlocked.items[i];
        uint64_t thread = use_thread(pools, wait->thread);
        uint64_t holder = use_thread(pools, wait->holder);
        PUT_EVENT(b, T_DEADLOCKED, profile_text(p, wait->lock), wait->time - origin, wait->duration,
                  thread, use_stack(pools, wait->stack), holder, use_thread(pools, wait->cycle),
                  wait->in_cycle, wait->is_monitor);
    }
}

void read_deadlock_event(struct jfr_chunk *chunk, struct constants *constants,
                         const struct record *e)
{
    struct deadlocked wait = { .time = start_of(chunk, e),
                               .duration = timespan_of(chunk, e, F_duration),
                               .is_monitor = number_of(e, F_monitor),
                               .in_cycle = number_of(e, F_inCycle) };
    wait.thread = thread_of(constants, e, F_eventThread);
    wait.holder = thread_of(constants, e, F_holder);
    wait.cycle = thread_of(constants, e, F_cycle);
    wait.stack = stack_of(constants, e, F_stackTrace);
    wait.lock = string_of(chunk, e, F_lockClass);
    chunk->budget -= (int64_t)chunk->p->deadlocked.count / 64; /* the search for the same wait */
    profile_add_deadlocked(chunk->p, &wait);
}
