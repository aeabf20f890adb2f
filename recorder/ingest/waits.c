#include "recorder/ingest/waits.h"

#include "profile/rules/marks.h"
#include "profile/rules/stack_facts.h"
#include "profile/rules/wait_classifier.h"

#include <stdlib.h>
#include <string.h>

enum {
    IDLE_CACHE_SIZE = 1 << 10
};

struct wait_explainer {
    struct open_chunk *chunk;
    const struct pause_log *pauses;
    struct pins *pins;
    uint32_t chunk_number; /* that what follows is for */
    struct wait_classifier *classifier;
    struct {
        stack_id stack;
        bool idle;
    } idle_cache[IDLE_CACHE_SIZE];
};

struct wait_explainer *wait_explainer_new(struct open_chunk *chunk, const struct pause_log *pauses,
                                          struct pins *pins)
{
    struct wait_explainer *e = calloc(1, sizeof *e);
    if (e) {
        e->chunk = chunk;
        e->pauses = pauses;
        e->pins = pins;
    }
    return e;
}

void wait_explainer_free(struct wait_explainer *e)
{
    if (e)
        wait_classifier_free(e->classifier);
    free(e);
}

static void follow_chunk(struct wait_explainer *e)
{
    if (e->chunk_number == e->chunk->number)
        return;
    e->chunk_number = e->chunk->number;
    memset(e->idle_cache, 0, sizeof e->idle_cache);
    wait_classifier_free(e->classifier);
    e->classifier = wait_classifier_new(e->chunk->profile);
    e->chunk->profile->out_of_memory |= !e->classifier;
}

static unsigned evidence_of(const struct taken_stack *taken, unsigned kernel_flags)
{
    return (taken->flags & STACK_WANTS_MONITOR ? EVIDENCE_WANTS_MONITOR : 0) |
           (taken->flags & STACK_IN_PAUSE ? EVIDENCE_IN_PAUSE : 0) |
           (taken->descriptor == DESCRIPTOR_STREAM ? EVIDENCE_ON_STREAM : 0) |
           (taken->descriptor == DESCRIPTOR_FILE ? EVIDENCE_ON_FILE : 0) |
           (kernel_flags & KERNEL_STOPPED ? EVIDENCE_STOPPED : 0) |
           (kernel_flags & KERNEL_NO_SYSCALL ? EVIDENCE_NO_SYSCALL : 0) |
           (kernel_flags & KERNEL_IO_WAIT ? EVIDENCE_IO_WAIT : 0);
}

/* The native frames of a thread that was stopped give way to marks that say why. */
static stack_id stopped_stack(struct profile *p, stack_id stack, enum activity activity,
                              const char *mark)
{
    const char *detail = stop_detail_mark(p, stack, activity);
    stack = stack_java_part(p, stack);
    return stack_with_mark(p, detail ? stack_with_mark(p, stack, detail) : stack, mark);
}

void explain_wait(struct wait_explainer *e, const struct taken_stack *taken, unsigned kernel_flags,
                  struct event *wait)
{
    static const char *const MARKS[ACTIVITY_COUNT] = {
        [ACTIVITY_GC] = "[GC pause]",
        [ACTIVITY_SAFEPOINT] = "[safepoint]",
        [ACTIVITY_STOPPED] = "[stopped]",
    };
    follow_chunk(e);
    unsigned evidence = evidence_of(taken, kernel_flags);
    if (pauses_meet(e->pauses, wait->time, wait->time + wait->duration))
        evidence |= EVIDENCE_IN_PAUSE;
    enum activity activity =
        e->classifier ? wait_classify(e->classifier, wait->stack, evidence) : ACTIVITY_UNKNOWN;
    /* Its own frames say GC only where the thread itself waits for memory. */
    bool is_stall =
        activity == ACTIVITY_GC && wait_classify(e->classifier, wait->stack, 0) == ACTIVITY_GC;
    if (activity == ACTIVITY_SAFEPOINT && evidence & EVIDENCE_IN_PAUSE)
        activity = ACTIVITY_GC;
    wait->activity = activity;
    struct profile *p = e->chunk->profile;
    if (MARKS[activity])
        wait->stack =
            stopped_stack(p, taken->stack, activity, is_stall ? MARK_STALL : MARKS[activity]);
    else if (wait->thread)
        pins_describe(e->pins, wait);
}

enum activity explain_unmount(struct wait_explainer *e, stack_id stack)
{
    follow_chunk(e);
    return e->classifier ? wait_classify_unmount(e->classifier, stack) : ACTIVITY_UNKNOWN;
}

void note_sleep(struct wait_explainer *e, const struct taken_stack *taken)
{
    const struct ingest_setup *setup = e->chunk->setup;
    if (!setup->note_sleep)
        return;
    follow_chunk(e);
    size_t slot = taken->stack % IDLE_CACHE_SIZE;
    if (e->idle_cache[slot].stack != taken->stack) {
        e->idle_cache[slot].stack = taken->stack;
        e->idle_cache[slot].idle = stack_waits_for_work(e->chunk->profile, taken->stack);
    }
    setup->note_sleep(setup->sleep_context, taken->user.sp, e->idle_cache[slot].idle);
}
