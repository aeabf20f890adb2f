#include "profile/span_limit.h"

#include "common/protocol/stream_probes.h"
#include "common/search.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    FIRST_ROOM = MAX_KEPT_SPANS / 2, /* see keep_shift */
    LEAST_ROOM = 8,
    /* Thinning stops at three quarters of a limit, so that it is not needed again at once. */
    SPANS_AFTER = MAX_KEPT_SPANS / 4 * 3,
    UNMOUNTS_AFTER = MAX_KEPT_UNMOUNTS / 4 * 3,
};

/* A kept call on a virtual thread. `end` is the latest of its own and those sorted before it. */
struct cover {
    uint64_t thread, start, end;
};

/* Raises each call's weight to what its rank asks for, and drops as many as keeps the sum fair. */
static void thin(struct span_set *set, uint64_t room)
{
    uint8_t(*shifts)[HISTOGRAM_BUCKETS] = calloc(set->methods.count + 1, sizeof *shifts);
    if (!shifts)
        return;
    for (size_t m = 0; m < set->methods.count; m++) {
        uint64_t slower = 0;
        for (uint32_t b = HISTOGRAM_BUCKETS; b-- > 0;) {
            slower += set->methods.items[m].buckets[b];
            shifts[m][b] = (uint8_t)keep_shift(slower, room);
        }
    }
    size_t count = 0;
    for (size_t i = 0; i < set->kept.count; i++) {
        struct span span = set->kept.items[i];
        uint32_t weight = 1U << shifts[span.method][histogram_bucket(span.duration)];
        if (weight > span.weight) {
            if (random_from(span.time + span.duration, span.time ^ weight) % weight >= span.weight)
                continue;
            span.weight = weight;
        }
        set->kept.items[count++] = span;
    }
    set->kept.count = count;
    free(shifts);
}

static int by_thread_and_start(const void *left, const void *right)
{
    const struct cover *a = left, *b = right;
    if (a->thread != b->thread)
        return a->thread < b->thread ? -1 : 1;
    return (a->start > b->start) - (a->start < b->start);
}

static struct cover *list_covers(const struct span_set *set, size_t *count)
{
    struct cover *covers = malloc((set->kept.count + 1) * sizeof *covers);
    *count = 0;
    for (size_t i = 0; covers && i < set->kept.count; i++) {
        const struct span *span = &set->kept.items[i];
        if (span->virtual_thread)
            covers[(*count)++] =
                (struct cover){ span->virtual_thread, span->time, span->time + span->duration };
    }
    if (covers)
        qsort(covers, *count, sizeof *covers, by_thread_and_start);
    for (size_t i = 1; i < *count; i++) {
        if (covers[i].thread == covers[i - 1].thread)
            covers[i].end = max_u64(covers[i].end, covers[i - 1].end);
    }
    return covers;
}

static bool is_covered(const struct cover *covers, size_t count, const struct unmount *unmount)
{
    const struct cover key = { .thread = unmount->virtual_thread, .start = unmount->time };
    size_t after = PARTITION_POINT(i, count, by_thread_and_start(&covers[i], &key) <= 0);
    return after > 0 && covers[after - 1].thread == key.thread &&
           covers[after - 1].end >= key.start;
}

/* Drops the unmounts that lie in no kept call. */
static void prune(struct span_set *set)
{
    size_t cover_count = 0, count = 0;
    struct cover *covers = set->unmounts.count ? list_covers(set, &cover_count) : NULL;
    if (!covers)
        return;
    for (size_t i = 0; i < set->unmounts.count; i++)
        if (is_covered(covers, cover_count, &set->unmounts.items[i]))
            set->unmounts.items[count++] = set->unmounts.items[i];
    set->unmounts.count = count;
    free(covers);
}

static bool has_room(const struct span_set *set)
{
    return set->kept.count <= SPANS_AFTER && set->unmounts.count <= UNMOUNTS_AFTER;
}

uint64_t spans_limit(struct span_set *set)
{
    if (set->kept.count <= MAX_KEPT_SPANS && set->unmounts.count <= MAX_KEPT_UNMOUNTS)
        return 0;
    for (uint64_t room = FIRST_ROOM; room >= LEAST_ROOM && !has_room(set); room /= 2) {
        size_t before = set->kept.count;
        thin(set, room);
        if (set->kept.count < before)
            prune(set);
    }
    /* Only calls that no histogram has counted can be left in such numbers. */
    for (; set->kept.count > SPANS_AFTER; set->kept.count--)
        set->lost++;
    size_t dropped = set->unmounts.count - min_u64(set->unmounts.count, UNMOUNTS_AFTER);
    set->unmounts.count -= dropped;
    return dropped;
}

void spans_warn_of_dropped_unmounts(struct profile *p, uint64_t count)
{
    if (count)
        profile_warn(p,
                     "%" PRIu64 " moves of virtual threads were dropped, so some spans are charged "
                     "with their carriers' other work; time methods that return sooner",
                     count);
}
