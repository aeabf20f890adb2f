#include "analysis/pauses.h"

#include <math.h>
#include <stdlib.h>

static void merge_pauses(struct pause_index *index, const struct profile *p)
{
    struct window *pauses = index->pauses;
    for (size_t i = 0; i < p->pauses.count; i++) {
        const struct gc_pause *pause = &p->pauses.items[i];
        pauses[i] = (struct window){ pause->time, end_of(pause->time, pause->duration) };
    }
    qsort(pauses, p->pauses.count, sizeof *pauses, compare_u64);
    for (size_t i = 0; i < p->pauses.count; i++) {
        struct window *last = index->count ? &pauses[index->count - 1] : NULL;
        if (last && pauses[i].from < last->to)
            last->to = max_u64(last->to, pauses[i].to);
        else
            pauses[index->count++] = pauses[i];
    }
    for (size_t i = 0; i < index->count; i++)
        index->paused_before[i + 1] = index->paused_before[i] + window_length(pauses[i]);
}

static void measure_gaps(struct pause_index *index)
{
    uint64_t gap_start = index->covered.from;
    for (size_t i = 0; i < index->count; i++) {
        struct window pause = index->pauses[i];
        pause = window_clip(index->covered, pause.from, window_length(pause));
        if (!window_length(pause))
            continue;
        index->gaps[index->covered_count++] = pause.from - gap_start;
        gap_start = pause.to;
        index->total_ns += window_length(pause);
        index->longest_ns = max_u64(index->longest_ns, window_length(pause));
    }
    qsort(index->gaps, index->covered_count, sizeof *index->gaps, compare_u64);
    for (size_t i = 0; i < index->covered_count; i++)
        index->gaps_before[i + 1] = index->gaps_before[i] + index->gaps[i];
}

bool pause_index_build(struct pause_index *index, const struct profile *p, struct window covered)
{
    size_t room = p->pauses.count + 1;
    *index = (struct pause_index){
        .pauses = calloc(room, sizeof *index->pauses),
        .paused_before = calloc(room, sizeof *index->paused_before),
        .gaps = calloc(room, sizeof *index->gaps),
        .gaps_before = calloc(room, sizeof *index->gaps_before),
        .covered = covered,
    };
    if (!index->pauses || !index->paused_before || !index->gaps || !index->gaps_before)
        return false;
    merge_pauses(index, p);
    measure_gaps(index);
    return true;
}

void pause_index_release(struct pause_index *index)
{
    free(index->pauses);
    free(index->paused_before);
    free(index->gaps);
    free(index->gaps_before);
    *index = (struct pause_index){ 0 };
}

static uint64_t paused_until(const struct pause_index *index, uint64_t time)
{
    size_t begun = count_below(index->pauses, index->count, sizeof *index->pauses, time);
    if (!begun)
        return 0;
    struct window last = index->pauses[begun - 1];
    return index->paused_before[begun - 1] + min_u64(time, last.to) - last.from;
}

uint64_t pause_overlap(const struct pause_index *index, struct window w)
{
    return w.to > w.from ? paused_until(index, w.to) - paused_until(index, w.from) : 0;
}

/* It meets a pause if it begins in one, or in the last `duration` of the gap before one. */
double pause_chance(const struct pause_index *index, uint64_t duration)
{
    if (!index->covered_count)
        return 0;
    size_t shorter = count_below(index->gaps, index->covered_count, sizeof *index->gaps, duration);
    uint64_t starts =
        index->total_ns + index->gaps_before[shorter] + (index->covered_count - shorter) * duration;
    return (double)starts / (double)window_length(index->covered);
}

void gc_overlap_add(struct gc_overlap *o, uint64_t weight, uint64_t duration, uint64_t pause_ns,
                    double chance)
{
    o->slow += weight;
    o->slow_ns += weight * duration;
    o->overlapping += pause_ns ? weight : 0;
    o->overlap_ns += weight * pause_ns;
    o->by_chance += (double)weight * chance;
}

/* Long requests all meet a pause, so their count tells nothing; their time in pauses still does. */
static bool exceeds_chance(const struct gc_overlap *o, const struct pause_index *index)
{
    double deviation = sqrt(fmax(0, o->by_chance * (1 - o->by_chance / (double)o->slow)));
    uint64_t fair_ns = scale_u64(o->slow_ns, index->total_ns, window_length(index->covered));
    return (double)o->overlapping > o->by_chance + 2 * deviation + 0.5 ||
           (!o->times_are_coarse && (double)o->overlap_ns > 1.5 * (double)fair_ns);
}

void gc_overlap_judge(struct gc_overlap *o, const struct pause_index *index, uint64_t p99_ns)
{
    /* One very slow request can dwarf the pauses that make the others slow. */
    bool moves_p99 = !o->times_are_coarse && o->p99_without_ns < p99_ns - p99_ns / 10;
    if (!index->covered_count)
        o->verdict = GC_NO_PAUSES;
    else if (!o->overlap_ns || (o->overlap_ns < o->slow_ns / 20 && !moves_p99))
        o->verdict = GC_NOT_A_CAUSE;
    else if (o->times_are_coarse)
        o->verdict = exceeds_chance(o, index) ? GC_A_CAUSE : GC_UNCLEAR;
    else if (o->overlap_ns >= o->slow_ns / 2)
        o->verdict = GC_MAIN_CAUSE;
    else
        o->verdict = exceeds_chance(o, index) ? GC_A_CAUSE : GC_BY_CHANCE;
}

const char *gc_verdict_key(enum gc_verdict verdict)
{
    static const char *const keys[] = {
        [GC_NO_PAUSES] = "no_pauses",   [GC_NOT_A_CAUSE] = "not_a_cause",
        [GC_BY_CHANCE] = "by_chance",   [GC_A_CAUSE] = "a_cause",
        [GC_MAIN_CAUSE] = "main_cause", [GC_UNCLEAR] = "unclear",
    };
    return keys[verdict];
}
