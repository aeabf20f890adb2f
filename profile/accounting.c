#include "profile/accounting.h"

#include "profile/amount.h"
#include "profile/text_clean.h"

#include <stdarg.h>
#include <stdio.h>

/* Shares, in percent, from which a figure is a warning and comes with its fix. */
static const double NOTABLE_SHARE = 1;
static const double NOTABLE_UNSAMPLED_SHARE = 5;

struct notes {
    note_sink *sink;
    void *context;
    const struct accounting *accounting;
    struct track_sums sums;
};

PRINTF_LIKE(3, 4) static void note(const struct notes *n, bool warning, const char *format, ...)
{
    char sentence[1024];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(sentence, sizeof sentence, format, args);
    va_end(args);
    n->sink(n->context, sentence, warning);
}

static struct amount number(uint64_t value)
{
    return amount(value, UNIT_SAMPLES);
}

struct track_sums track_sums(const struct track *track)
{
    struct track_sums sums = { 0 };
    for (size_t i = 0; i < track->events.count; i++) {
        sums.samples += track->events.items[i].count;
        sums.weight += track->events.items[i].weight;
    }
    for (size_t i = 0; i < LOSS_COUNT; i++)
        sums.lost += track->accounting.lost[i];
    if (track->kind == EVENT_CPU && track->accounting.process_cpu_ns > sums.weight)
        sums.unsampled_ns = track->accounting.process_cpu_ns - sums.weight;
    return sums;
}

static void describe_engine(const struct notes *n, struct profile *p, const struct track *track)
{
    char interval[64] = "";
    bool threshold = track->kind == EVENT_OFFCPU || track->kind == EVENT_LOCK;
    if (track->interval)
        (void)snprintf(interval, sizeof interval, ", %s %s", threshold ? "threshold" : "interval",
                       amount(track->interval, track_unit(track)).text);
    note(n, false, "%s samples%s%.64s%s.", number(n->sums.samples).text,
         track->engine ? ", engine " : "", text_of(p, track->engine), interval);
}

static void describe_losses(const struct notes *n)
{
    static const char *const causes[LOSS_COUNT] = {
        [LOSS_AGENT_FULL] = "the agent's buffer was full, as the recorder was slow or stopped. "
                            "Give the recorder more CPU, or use a longer interval (-i)",
        [LOSS_AGENT_BUSY] = "too many came at once for the agent to take them. "
                            "Use a longer interval (-i)",
        [LOSS_KERNEL_FULL] = "the kernel's buffer was full, or the kernel throttled the event. "
                             "Use a longer interval (-i)",
        [LOSS_NO_STACK] = "no stack matched the kernel's record, as when a thread ends or blocks "
                          "the signal. Their weight is kept under [lost]; if they are many, "
                          "choose another --signal",
    };
    if (!n->sums.lost)
        note(n, false, "No sample was lost.");
    for (size_t i = 0; i < LOSS_COUNT; i++) {
        uint64_t lost = n->accounting->lost[i];
        uint64_t all = n->sums.samples + n->sums.lost - n->accounting->lost[LOSS_NO_STACK];
        if (lost)
            note(n, percent_of(lost, all) >= NOTABLE_SHARE, "%s lost (%.2f%%): %s.",
                 number(lost).text, percent_of(lost, all), causes[i]);
    }
}

static void describe_threshold(const struct notes *n, uint64_t interval)
{
    uint64_t busy = accounting_busy_interval(n->accounting);
    uint64_t idle = n->accounting->raised_interval;
    if (busy > interval)
        note(n, true,
             "A flood of waits raised the threshold to %s: totals hold, but shorter waits were "
             "sampled more thinly. Use a longer interval (-i) for an even one.",
             amount(busy, UNIT_NS).text);
    if (idle > busy)
        note(n, false,
             "For threads that were only waiting for work, a flood raised the threshold to %s. "
             "Their totals hold.",
             amount(idle, UNIT_NS).text);
}

static void describe_coverage(const struct notes *n)
{
    uint64_t clock = n->accounting->process_cpu_ns;
    double share = percent_of(n->sums.unsampled_ns, clock);
    bool notable = share >= NOTABLE_UNSAMPLED_SHARE;
    if (clock)
        note(n, notable,
             "Samples cover %s; the process used %s of CPU, so %s (%.1f%%) is unsampled.%s",
             amount(n->sums.weight, UNIT_NS).text, amount(clock, UNIT_NS).text,
             amount(n->sums.unsampled_ns, UNIT_NS).text, share,
             notable ? " Threads that run for less than an interval escape; use a shorter one (-i)."
                     : "");
}

static void describe_walks(const struct notes *n, enum event_kind kind)
{
    static const char *const meanings[WALK_ERROR_COUNT] = {
        [WALK_NO_JAVA_FRAME] = "the thread had no Java frame",
        [WALK_NO_CLASS_LOAD] = "class load events were off",
        [WALK_GC_ACTIVE] = "the walk was refused during a collection; this is not GC time",
        [WALK_UNKNOWN_NOT_JAVA] = "outside Java code, no top Java frame was found",
        [WALK_NOT_WALKABLE_NOT_JAVA] = "outside Java code, the top Java frame led nowhere",
        [WALK_UNKNOWN_JAVA] = "in a stub, a prologue or an epilogue",
        [WALK_NOT_WALKABLE_JAVA] = "in Java code, the top frame led nowhere",
        [WALK_UNKNOWN_STATE] = "the thread's state was unknown",
        [WALK_THREAD_EXIT] = "the thread was ending",
        [WALK_DEOPT] = "a frame was being deoptimized",
        [WALK_SAFEPOINT] = "the thread was at a safepoint",
        [WALK_FAULT] = "the call crashed, and was caught",
        [WALK_CUT_SHORT] = "the call gave part of a stack as the whole",
        [WALK_MISPLACED] = "under a stub, the call named the wrong inlined methods",
    };
    const struct accounting *a = n->accounting;
    double share = percent_of(a->incomplete, n->sums.samples);
    if (a->incomplete)
        note(n, share >= NOTABLE_SHARE,
             "%s incomplete (%.2f%%): what is known of each stack is under a root in brackets. "
             "For [truncated], record with a larger -j.%s",
             number(a->incomplete).text, share,
             kind == EVENT_WALL ? " Under [running] are threads that ran too briefly to answer."
                                : "");
    else
        note(n, false, "No stack is incomplete.");
    for (size_t i = 0; i < WALK_ERROR_COUNT; i++)
        if (a->walk_errors[i].seen)
            note(n, false, "Failed walks, %s: %s seen, %s recovered (%s).", walk_error_name(i),
                 number(a->walk_errors[i].seen).text, number(a->walk_errors[i].recovered).text,
                 meanings[i]);
    if (a->compared)
        note(n, percent_of(a->disagreed, a->compared) >= NOTABLE_SHARE,
             "Both walkers finished %s stacks, and disagreed on %s.", number(a->compared).text,
             number(a->disagreed).text);
    if (a->coarse)
        note(n, false,
             "%.1f%% of samples are in code compiled before attach, whose inlining is coarse. "
             "To cure that, start the JVM with "
             "-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints.",
             percent_of(a->coarse, n->sums.samples));
}

void accounting_describe(struct profile *p, const struct track *track, note_sink *sink,
                         void *context)
{
    struct notes n = { sink, context, &track->accounting, track_sums(track) };
    describe_engine(&n, p, track);
    if (!track->accounting.known) {
        note(&n, false, "The input does not say how many samples were lost or incomplete.");
        return;
    }
    describe_losses(&n);
    describe_threshold(&n, track->interval);
    describe_coverage(&n);
    describe_walks(&n, track->kind);
}

void accounting_warnings(struct profile *p, note_sink *sink, void *context)
{
    if (p->partial)
        sink(context, "This profile is partial: the recording did not end in good order.", true);
    if (p->out_of_memory)
        sink(context,
             "Memory ran out, so some samples or names are missing. Record to a .jfr file, "
             "which needs little, or for a shorter time.",
             true);
    for (size_t i = 0; i < p->warnings.count; i++)
        sink(context, text_of(p, p->warnings.items[i]), true);
}
