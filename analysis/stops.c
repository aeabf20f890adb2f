#include "analysis/stops.h"

#include "analysis/safepoint_blame.h"
#include "common/search.h"
#include "profile/rules/marks.h"

#include <stdlib.h>
#include <string.h>

enum {
    BEFORE_PAUSE_NS = 20 * NS_PER_MS,
    PARTS_PER_WAIT = 16, /* a wait that meets more is judged by its first */
};

struct builder {
    struct stops *stops;
    const struct evidence *e;
    struct key_set keys; /* of the named stops */
};

static void add_part(struct pause_index *index, struct safepoint_part part)
{
    struct safepoint_part *next = &index->parts[index->part_count];
    if (index->part_count)
        part.time.from = max_u64(part.time.from, next[-1].time.to);
    uint64_t ns = window_length(part.time) - pause_overlap(index, part.time);
    if (!ns)
        return;
    part.ns_before = next->ns_before;
    next[0] = part;
    next[1].ns_before = part.ns_before + ns;
    index->part_count++;
}

/* A safepoint with a pause is the collector's, but for the heap dumps and histograms that begin
 * with one. */
static void add_safepoint(struct pause_index *index, const struct profile *p,
                          const struct safepoint *safepoint)
{
    struct window at = { end_of(safepoint->time, safepoint->sync_ns),
                         end_of(safepoint->time, safepoint->duration) };
    add_part(index,
             (struct safepoint_part){ .time = { safepoint->time, at.from }, .kind = STOP_SYNC });
    if (!pause_overlap(index, at) || strstr(profile_text(p, safepoint->operation), "Heap"))
        add_part(index, (struct safepoint_part){ .time = at,
                                                 .kind = STOP_OPERATION,
                                                 .operation = safepoint->operation });
}

static bool index_safepoints(struct jvm_pauses *pauses, const struct profile *p)
{
    size_t count = p->safepoint_events.count;
    struct safepoint *sorted = calloc(count + 1, sizeof *sorted);
    bool ok = sorted != NULL;
    for (size_t i = 0; ok && i < count; i++) {
        sorted[i] = p->safepoint_events.items[i];
        pauses->indexes[sorted[i].jvm].part_count += 2;
    }
    for (size_t jvm = 0; jvm < pauses->count; jvm++) {
        struct pause_index *index = &pauses->indexes[jvm];
        index->parts = calloc(index->part_count + 1, sizeof *index->parts);
        index->part_count = 0;
        ok = ok && index->parts;
    }
    if (ok)
        qsort(sorted, count, sizeof *sorted, compare_u64);
    for (size_t i = 0; ok && i < count; i++)
        add_safepoint(&pauses->indexes[sorted[i].jvm], p, &sorted[i]);
    free(sorted);
    return ok;
}

/* The number of the stop that a part counts under; 0 when memory is short. */
static uint32_t number_of(struct builder *b, const struct safepoint_part *part)
{
    uint32_t method = part->lacked_cpu ? 0 : site_method(b->e->facts, part->stack);
    if (!part->operation && !method && !part->lacked_cpu)
        return part->kind;
    uint64_t key = hash_mix(hash_mix(0, key_pair(part->operation, method)), part->kind);
    uint32_t number = key_set_add(&b->keys, key);
    struct stop stop = { part->kind, part->operation, .lacked_cpu = part->lacked_cpu };
    if (!number ||
        (FIRST_NAMED_STOP + number > b->stops->list.count && !ARRAY_PUSH(b->stops->list, stop)))
        return 0;
    return FIRST_NAMED_STOP + number - 1;
}

/* Returns whether it is the longest so far. */
static bool count_stop(struct stop *stop, struct window time, uint64_t ns)
{
    stop->count += ns != 0;
    stop->total_ns = end_of(stop->total_ns, ns);
    if (ns <= stop->longest_ns)
        return false;
    stop->longest_ns = ns;
    stop->longest = time;
    return true;
}

static bool count_parts(struct builder *b, struct pause_index *index)
{
    for (struct safepoint_part *part = index->parts; part < index->parts + index->part_count;
         part++) {
        if (!(part->stop = number_of(b, part)))
            return false;
        struct stop *stop = &b->stops->list.items[part->stop];
        struct window time =
            window_clip(index->covered, part->time.from, window_length(part->time));
        bool is_longest = count_stop(stop, time, window_length(time) - pause_overlap(index, time));
        stop->samples += part->samples;
        if (part->thread && (is_longest || !stop->thread) && !part->lacked_cpu) {
            stop->thread = part->thread;
            stop->stack = part->stack;
        }
    }
    return true;
}

static uint32_t stall_of(const struct profile *p, const struct event *wait)
{
    if (wait->activity != ACTIVITY_GC || !stack_ends_in_mark(p, wait->stack, MARK_STALL))
        return 0;
    return stack_ends_in_mark(p, stack_parent(p, wait->stack), MARK_GC_LOCKER) ? STOP_GC_LOCKER
                                                                               : STOP_STALL;
}

static bool merge_stalls(struct stops *stops)
{
    struct window *stalled = stops->stalled.items;
    size_t count = 0;
    if (stops->stalled.count)
        qsort(stalled, stops->stalled.count, sizeof *stalled, compare_u64);
    for (size_t i = 0; i < stops->stalled.count; i++) {
        if (count && stalled[i].from <= stalled[count - 1].to)
            stalled[count - 1].to = max_u64(stalled[count - 1].to, stalled[i].to);
        else
            stalled[count++] = stalled[i];
    }
    stops->stalled.count = count;
    stops->stalled_before = calloc(count + 1, sizeof *stops->stalled_before);
    for (size_t i = 0; stops->stalled_before && i < count; i++)
        stops->stalled_before[i + 1] = stops->stalled_before[i] + window_length(stalled[i]);
    return stops->stalled_before != NULL;
}

static bool count_stalls(struct stops *stops, const struct evidence *e)
{
    const struct track *track = e->waits.track;
    bool ok = true;
    for (size_t i = 0; ok && track && i < track->events.count; i++) {
        const struct event *wait = &track->events.items[i];
        uint32_t number = stall_of(e->profile, wait);
        if (!number)
            continue;
        const struct pause_index *pauses = pauses_of(e, wait->thread);
        struct window time = window_clip(pauses->covered, wait->time, wait->duration);
        uint64_t ns = window_length(time) - pause_overlap(pauses, time);
        if (!ns)
            continue;
        struct stop *stop = &stops->list.items[number];
        count_stop(stop, time, ns);
        /* A short wait that was kept stands for others. */
        if (wait->weight > wait->duration)
            stop->total_ns = end_of(stop->total_ns,
                                    scale_u64(ns, wait->weight - wait->duration, wait->duration));
        ok = ARRAY_PUSH(stops->stalled, time);
    }
    return ok && merge_stalls(stops);
}

static int most_time_first(const void *left, const void *right)
{
    return compare_u64(right, left);
}

static bool rank_stops(struct stops *stops)
{
    for (uint32_t number = 0; number < stops->list.count; number++) {
        struct stop_rank rank = { stop_at(stops, number)->total_ns, number };
        if (rank.ns && !ARRAY_PUSH(stops->ranking, rank))
            return false;
    }
    if (stops->ranking.count)
        qsort(stops->ranking.items, stops->ranking.count, sizeof *stops->ranking.items,
              most_time_first);
    return true;
}

bool stops_build(struct stops *stops, struct jvm_pauses *pauses, const struct evidence *e)
{
    *stops = (struct stops){ 0 };
    bool ok = true;
    for (uint32_t number = 0; ok && number < FIRST_NAMED_STOP; number++)
        ok = ARRAY_PUSH(stops->list,
                        (struct stop){ .kind = number == STOP_GC_LOCKER ? STOP_STALL : number });
    ok = ok && index_safepoints(pauses, e->profile) && safepoints_blame(pauses, e) &&
         count_stalls(stops, e);
    struct builder b = { .stops = stops, .e = e };
    for (size_t jvm = 0; ok && jvm < pauses->count; jvm++) {
        struct pause_index *index = &pauses->indexes[jvm];
        for (size_t i = 0; i < index->count; i++) {
            struct window time =
                window_clip(index->covered, index->pauses[i].from, window_length(index->pauses[i]));
            count_stop(&stops->list.items[STOP_PAUSE], time, window_length(time));
        }
        ok = count_parts(&b, index);
    }
    key_set_release(&b.keys);
    return ok && rank_stops(stops);
}

void stops_release(struct stops *stops)
{
    free(stops->list.items);
    free(stops->ranking.items);
    free(stops->stalled.items);
    free(stops->stalled_before);
    *stops = (struct stops){ 0 };
}

uint64_t stops_stalled_within(const struct stops *stops, struct window w)
{
    return windows_overlap(stops->stalled.items, stops->stalled_before, stops->stalled.count, w);
}

/* A recording with no safepoint events still has totals, which say what GC mostly made threads do.
 */
static bool mostly_awaits_safepoints(const struct evidence *e, const struct pause_index *pauses)
{
    const struct profile *p = e->profile;
    return !p->safepoint_events.count && e->pauses->count == 1 &&
           p->safepoints.sync_ns > pauses->paused_before[pauses->count];
}

uint32_t stop_of_wait(const struct evidence *e, const struct event *wait)
{
    if (wait->activity != ACTIVITY_GC && wait->activity != ACTIVITY_SAFEPOINT)
        return 0;
    uint32_t stop = stall_of(e->profile, wait);
    if (stop)
        return stop;
    const struct pause_index *pauses = pauses_of(e, wait->thread);
    struct window w = { wait->time, end_of(wait->time, wait->duration) };
    uint64_t unpaused_ns = window_length(w) - pause_overlap(pauses, w);
    uint64_t most_ns = unpaused_ns / 4;
    struct part_range parts = safepoint_parts_within(pauses, w);
    for (int i = 0; parts.next != parts.end && i < PARTS_PER_WAIT; parts.next++, i++) {
        uint64_t ns = safepoint_part_overlap(pauses, parts.next, w);
        stop = ns > most_ns ? parts.next->stop : stop;
        most_ns = max_u64(most_ns, ns);
    }
    if (stop)
        return stop;
    /* Whoever needs a collection also waits before its safepoint, for the JVM's thread to begin. */
    struct window soon = { w.to, end_of(w.to, BEFORE_PAUSE_NS) };
    if (wait->activity == ACTIVITY_SAFEPOINT)
        return pause_overlap(pauses, soon) ? STOP_PAUSE : STOP_OPERATION;
    return mostly_awaits_safepoints(e, pauses) ? STOP_SYNC : STOP_PAUSE;
}

bool stop_times_find(struct stop_times *times, const struct stops *stops,
                     const struct pieces *pieces, uint64_t pause_ns)
{
    *times = (struct stop_times){ 0 };
    uint64_t *ns = calloc(stops->list.count, sizeof *ns);
    if (!ns)
        return false;
    ns[STOP_PAUSE] = pause_ns;
    for (size_t i = 0; i < pieces->list.count; i++)
        ns[pieces->list.items[i].stop] += pieces->list.items[i].ns;
    for (uint32_t number = STOP_PAUSE; number < stops->list.count; number++) {
        enum stop_kind kind = stop_at(stops, number)->kind;
        times->ns[kind] += ns[number];
        if (ns[number] > times->heaviest_ns[kind]) {
            times->heaviest[kind] = number;
            times->heaviest_ns[kind] = ns[number];
        }
    }
    free(ns);
    return true;
}

const char *stop_kind_key(enum stop_kind kind)
{
    static const char *const keys[STOP_KIND_COUNT] = {
        [STOP_PAUSE] = "gc_pause",
        [STOP_STALL] = "allocation_stall",
        [STOP_SYNC] = "time_to_safepoint",
        [STOP_OPERATION] = "vm_operation",
    };
    return keys[kind];
}
