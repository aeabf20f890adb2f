#include "analysis/pauses.h"

#include "common/search.h"

#include <math.h>
#include <stdlib.h>

#define ALL_JVMS UINT32_MAX

/* The profile's periods are in order of their starts. */
static void merge_periods(struct pause_index *index, const struct profile *p, uint32_t jvm)
{
    if (!p->periods.count)
        index->periods[index->period_count++] = index->covered;
    uint32_t last_jvm = 0; /* the one that was recorded up to the last period's end */
    for (size_t i = 0; i < p->periods.count; i++) {
        const struct period *period = &p->periods.items[i];
        struct window w = { max_u64(period->start, index->covered.from),
                            min_u64(period->end, index->covered.to) };
        if ((jvm != ALL_JVMS && period->jvm != jvm) || !window_length(w))
            continue;
        struct window *last = index->period_count ? &index->periods[index->period_count - 1] : NULL;
        index->mixes_jvms |= last && w.from < last->to && period->jvm != last_jvm;
        if (last && w.to <= last->to)
            continue;
        if (last && w.from <= last->to)
            last->to = w.to;
        else
            index->periods[index->period_count++] = w;
        last_jvm = period->jvm;
    }
    for (size_t i = 0; i < index->period_count; i++)
        index->recorded_ns += window_length(index->periods[i]);
}

/* The last period that begins at or before `time`; an empty one if there is none. */
static struct window period_at(const struct pause_index *index, uint64_t time)
{
    size_t begun = PARTITION_POINT(i, index->period_count, index->periods[i].from <= time);
    return begun ? index->periods[begun - 1] : (struct window){ time, 0 };
}

static void merge_pauses(struct pause_index *index, const struct profile *p, uint32_t jvm)
{
    struct window *pauses = index->pauses;
    size_t count = 0;
    for (size_t i = 0; i < p->pauses.count; i++) {
        const struct gc_pause *pause = &p->pauses.items[i];
        if (jvm == ALL_JVMS || pause->jvm == jvm)
            pauses[count++] = (struct window){ pause->time, end_of(pause->time, pause->duration) };
    }
    qsort(pauses, count, sizeof *pauses, compare_u64);
    for (size_t i = 0; i < count; i++) {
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
        gap_start = max_u64(gap_start, period_at(index, pause.from).from);
        index->gaps[index->covered_count++] = pause.from - gap_start;
        gap_start = pause.to;
        index->total_ns += window_length(pause);
        index->longest_ns = max_u64(index->longest_ns, window_length(pause));
    }
    qsort(index->gaps, index->covered_count, sizeof *index->gaps, compare_u64);
    for (size_t i = 0; i < index->covered_count; i++)
        index->gaps_before[i + 1] = index->gaps_before[i] + index->gaps[i];
}

static bool build(struct pause_index *index, const struct profile *p, struct window covered,
                  uint32_t jvm)
{
    size_t room = 1;
    for (size_t i = 0; i < p->pauses.count; i++)
        room += jvm == ALL_JVMS || p->pauses.items[i].jvm == jvm;
    *index = (struct pause_index){
        .pauses = calloc(room, sizeof *index->pauses),
        .paused_before = calloc(room, sizeof *index->paused_before),
        .gaps = calloc(room, sizeof *index->gaps),
        .gaps_before = calloc(room, sizeof *index->gaps_before),
        .covered = covered,
        .periods = calloc(p->periods.count + 1, sizeof *index->periods),
    };
    if (!index->pauses || !index->paused_before || !index->gaps || !index->gaps_before ||
        !index->periods)
        return false;
    merge_periods(index, p, jvm);
    merge_pauses(index, p, jvm);
    measure_gaps(index);
    return true;
}

bool pause_index_build(struct pause_index *index, const struct profile *p, struct window covered)
{
    return build(index, p, covered, ALL_JVMS);
}

void pause_index_release(struct pause_index *index)
{
    free(index->parts);
    free(index->periods);
    free(index->pauses);
    free(index->paused_before);
    free(index->gaps);
    free(index->gaps_before);
    *index = (struct pause_index){ 0 };
}

bool jvm_pauses_build(struct jvm_pauses *jvms, const struct profile *p, struct window covered)
{
    size_t count = max_u64(p->jvms.count, 1);
    *jvms = (struct jvm_pauses){ .indexes = calloc(count, sizeof *jvms->indexes) };
    bool ok = jvms->indexes != NULL;
    for (; ok && jvms->count < count; jvms->count++)
        ok = build(&jvms->indexes[jvms->count], p, covered, (uint32_t)jvms->count);
    return ok;
}

void jvm_pauses_release(struct jvm_pauses *jvms)
{
    for (size_t i = 0; i < jvms->count; i++)
        pause_index_release(&jvms->indexes[i]);
    free(jvms->indexes);
    *jvms = (struct jvm_pauses){ 0 };
}

bool pause_index_covers(const struct pause_index *index, struct window w)
{
    struct window period = period_at(index, w.from);
    return period.to && w.to <= period.to;
}

static uint64_t time_until(const struct window *windows, const uint64_t *before, size_t count,
                           uint64_t time)
{
    size_t begun = PARTITION_POINT(i, count, windows[i].from < time);
    if (!begun)
        return 0;
    return before[begun - 1] + min_u64(time, windows[begun - 1].to) - windows[begun - 1].from;
}

uint64_t windows_overlap(const struct window *windows, const uint64_t *before, size_t count,
                         struct window w)
{
    if (w.to <= w.from)
        return 0;
    return time_until(windows, before, count, w.to) - time_until(windows, before, count, w.from);
}

uint64_t pause_overlap(const struct pause_index *index, struct window w)
{
    return windows_overlap(index->pauses, index->paused_before, index->count, w);
}

struct part_range safepoint_parts_within(const struct pause_index *index, struct window w)
{
    const struct safepoint_part *parts = index->parts;
    if (!index->part_count || w.to <= w.from)
        return (struct part_range){ NULL, NULL };
    return (struct part_range){
        parts + PARTITION_POINT(i, index->part_count, parts[i].time.to <= w.from),
        parts + PARTITION_POINT(i, index->part_count, parts[i].time.from < w.to),
    };
}

uint64_t safepoint_part_overlap(const struct pause_index *index, const struct safepoint_part *part,
                                struct window w)
{
    w = window_clip(w, part->time.from, window_length(part->time));
    return window_length(w) - pause_overlap(index, w);
}

uint64_t stop_overlap(const struct pause_index *index, struct window w)
{
    struct part_range parts = safepoint_parts_within(index, w);
    uint64_t ns = pause_overlap(index, w);
    if (parts.next != parts.end)
        ns += safepoint_part_overlap(index, parts.next++, w);
    if (parts.next != parts.end)
        ns += safepoint_part_overlap(index, --parts.end, w);
    return parts.next != parts.end ? ns + parts.end->ns_before - parts.next->ns_before : ns;
}

/* It meets a pause if it begins in one, or in the last `duration` of the gap before one. */
double pause_chance(const struct pause_index *index, uint64_t duration)
{
    if (!index->covered_count)
        return 0;
    size_t shorter = PARTITION_POINT(i, index->covered_count, index->gaps[i] < duration);
    uint64_t starts =
        index->total_ns + index->gaps_before[shorter] + (index->covered_count - shorter) * duration;
    return (double)starts / (double)max_u64(index->recorded_ns, starts);
}

void gc_overlap_add(struct gc_overlap *o, uint64_t weight, uint64_t duration, uint64_t pause_ns,
                    double chance)
{
    o->slow += weight;
    o->slow_ns += weight * duration;
    o->overlapping += pause_ns ? weight : 0;
    o->witnesses += pause_ns != 0;
    o->overlap_ns += weight * pause_ns;
    o->by_chance += (double)weight * chance;
}

void gc_overlap_add_stops(struct gc_overlap *o, uint64_t weight, uint64_t pause_ns,
                          const uint64_t ns[STOP_KIND_COUNT])
{
    o->around_ns += weight * ns[STOP_PAUSE];
    o->stall_ns += weight * ns[STOP_STALL];
    o->sync_ns += weight * ns[STOP_SYNC];
    o->operation_ns += weight * ns[STOP_OPERATION];
    o->witnesses += !pause_ns && (ns[STOP_PAUSE] || ns[STOP_STALL]);
}

uint64_t gc_overlap_ns(const struct gc_overlap *o)
{
    return o->overlap_ns + o->around_ns + o->stall_ns;
}

static bool count_exceeds_chance(const struct gc_overlap *o)
{
    double deviation = sqrt(fmax(0, o->by_chance * (1 - o->by_chance / (double)o->slow)));
    return (double)o->overlapping > o->by_chance + 2 * deviation + 0.5;
}

/* For when the collector took a notable part of the time, but under half. */
static enum gc_verdict weigh_evidence(const struct gc_overlap *o, const struct pause_index *index)
{
    if (o->witnesses < GC_LEAST_WITNESSES)
        return GC_TOO_FEW;
    /* A stall is seen on the request's own thread, and is no matter of chance. */
    if (count_exceeds_chance(o) || (o->stall_ns >= o->slow_ns / 20 && !o->stalls_are_anyones))
        return GC_A_CAUSE;
    if (o->times_are_coarse || o->stall_ns >= o->slow_ns / 20)
        return GC_UNCLEAR;
    /* Long requests all meet a pause, so their count tells nothing; their time in pauses does. */
    uint64_t fair_ns = scale_u64(o->slow_ns, index->total_ns, index->recorded_ns);
    if ((double)(o->overlap_ns + o->around_ns) <= 1.5 * (double)fair_ns)
        return GC_BY_CHANCE;
    return o->witnesses < UINT64_C(2) * GC_LEAST_WITNESSES && o->witnesses < o->slow ? GC_TOO_FEW
                                                                                     : GC_A_CAUSE;
}

void gc_overlap_judge(struct gc_overlap *o, const struct pause_index *index, uint64_t p99_ns)
{
    o->times_are_coarse |= index->mixes_jvms;
    uint64_t ns = gc_overlap_ns(o);
    uint64_t sure_ns = o->times_are_coarse ? 0 : ns - (o->stalls_are_anyones ? o->stall_ns : 0);
    /* One very slow request can dwarf the pauses that make the others slow. */
    bool moves_p99 = !o->times_are_coarse && o->p99_without_ns < p99_ns - p99_ns / 10;
    if (!index->covered_count && !ns)
        o->verdict = GC_NO_PAUSES;
    else if (!ns || (ns < o->slow_ns / 20 && !moves_p99))
        o->verdict = GC_NOT_A_CAUSE;
    else if (sure_ns && sure_ns >= o->slow_ns / 2)
        o->verdict = GC_MAIN_CAUSE;
    else
        o->verdict = weigh_evidence(o, index);
}

void gc_overlap_judge_among(struct gc_overlap *overlap, const struct jvm_pauses *jvms,
                            const bool *chosen, uint64_t p99_ns)
{
    bool any = false;
    for (size_t jvm = 0; jvm < jvms->count; jvm++)
        any |= chosen[jvm];
    struct pause_index totals = { 0 };
    for (size_t jvm = 0; jvm < jvms->count; jvm++) {
        if (any && !chosen[jvm])
            continue;
        totals.covered_count += jvms->indexes[jvm].covered_count;
        totals.total_ns += jvms->indexes[jvm].total_ns;
        totals.recorded_ns += jvms->indexes[jvm].recorded_ns;
    }
    gc_overlap_judge(overlap, &totals, p99_ns);
}

const char *gc_verdict_key(enum gc_verdict verdict)
{
    static const char *const keys[] = {
        [GC_NO_PAUSES] = "no_pauses",   [GC_NOT_A_CAUSE] = "not_a_cause",
        [GC_BY_CHANCE] = "by_chance",   [GC_A_CAUSE] = "a_cause",
        [GC_MAIN_CAUSE] = "main_cause", [GC_UNCLEAR] = "unclear",
        [GC_TOO_FEW] = "unclear",
    };
    return keys[verdict];
}
