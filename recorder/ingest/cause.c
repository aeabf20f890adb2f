/* Gives a wait its cause, from its stack, from what the agent saw and from the collector's pauses.
 */
#include "recorder/ingest/state.h"

#include "profile/rules/stack_facts.h"

static unsigned evidence_of(const struct taken_stack *taken)
{
    return (taken->flags & STACK_WANTS_MONITOR ? EVIDENCE_WANTS_MONITOR : 0) |
           (taken->descriptor == DESCRIPTOR_STREAM ? EVIDENCE_ON_STREAM : 0) |
           (taken->descriptor == DESCRIPTOR_FILE ? EVIDENCE_ON_FILE : 0);
}

static bool meets_pause(const struct join *join, uint64_t start, uint64_t end)
{
    for (uint64_t age = 1; age <= min_u64(join->pause_count, RECENT_PAUSES); age++) {
        const struct gc_pause *pause = &join->pauses[(join->pause_count - age) % RECENT_PAUSES];
        if (pause->time + pause->duration < start)
            return false;
        if (pause->time <= end)
            return true;
    }
    return false;
}

void explain_wait(struct join *join, const struct taken_stack *taken, struct event *wait)
{
    if (!join->waits)
        join->waits = wait_classifier_new(join->profile);
    join->profile->out_of_memory |= !join->waits;
    if (wait->activity == ACTIVITY_UNKNOWN && join->waits)
        wait->activity = wait_classify(join->waits, wait->stack, evidence_of(taken));
    if (wait->activity == ACTIVITY_SAFEPOINT &&
        (taken->flags & STACK_IN_PAUSE ||
         meets_pause(join, wait->time, wait->time + wait->duration)))
        wait->activity = ACTIVITY_GC;
    if (wait->activity == ACTIVITY_GC || wait->activity == ACTIVITY_SAFEPOINT)
        wait->stack = stack_with_mark(join, stack_java_part(join, taken->stack),
                                      wait->activity == ACTIVITY_GC ? "[GC pause]" : "[safepoint]");
}

void note_place(struct join *join, const struct taken_stack *taken)
{
    if (!join->setup.note_place)
        return;
    size_t slot = taken->stack % IDLE_MEMO_SIZE;
    if (join->idle_memo[slot].stack != taken->stack) {
        join->idle_memo[slot].stack = taken->stack;
        join->idle_memo[slot].idle = stack_waits_for_work(join->profile, taken->stack);
    }
    join->setup.note_place(join->setup.place_context, taken->user.sp, join->idle_memo[slot].idle);
}
