#include "recorder/ingest/kept_spans.h"

#include <stdlib.h>
#include <uthash.h>

enum {
    FIRST_ROOM = MAX_KEPT_SPANS / 2,
    MAX_HALVINGS = 13, /* leaves room for eight calls of each method */
    MAX_OPEN_THREADS = 1 << 18,
};

struct open_thread {
    uint64_t id;
    uint64_t since;
    bool is_unmounted;
    struct unmount unmount;
    UT_hash_handle hh;
};

/* A kept call on a virtual thread. `end` is the latest of its own and those sorted before it. */
struct cover {
    uint64_t thread, start, end;
};

/* Raises each call's weight to what its rank asks for, and drops as many as keeps the sum fair. */
static void thin(struct kept_spans *k)
{
    struct span_set *set = k->profile->spans;
    uint8_t(*shifts)[HISTOGRAM_BUCKETS] = calloc(set->methods.count, sizeof *shifts);
    if (!shifts)
        return;
    for (size_t m = 0; m < set->methods.count; m++) {
        uint64_t slower = 0;
        for (uint32_t b = HISTOGRAM_BUCKETS; b-- > 0;) {
            slower += set->methods.items[m].buckets[b];
            shifts[m][b] = (uint8_t)keep_shift(slower, FIRST_ROOM >> k->halvings);
        }
    }
    size_t count = 0;
    for (size_t i = 0; i < set->kept.count; i++) {
        struct span span = set->kept.items[i];
        uint32_t weight = 1U << shifts[span.method][histogram_bucket(span.duration)];
        if (weight > span.weight) {
            if (random_from(k->draws++, span.time) % weight >= span.weight)
                continue;
            span.weight = weight;
        }
        set->kept.items[count++] = span;
    }
    set->kept.count = count;
    free(shifts);
}

static bool has_room(size_t count, size_t limit)
{
    return count <= limit / 4 * 3;
}

void kept_spans_add(struct kept_spans *k, const struct span *span)
{
    struct span_set *set = k->profile->spans;
    if (set->kept.count >= MAX_KEPT_SPANS) {
        for (thin(k); !has_room(set->kept.count, MAX_KEPT_SPANS) && k->halvings < MAX_HALVINGS;
             thin(k))
            k->halvings++;
        /* Only calls that no histogram has counted can be left in such numbers. */
        for (; !has_room(set->kept.count, MAX_KEPT_SPANS); set->kept.count--)
            set->lost++;
    }
    if (!profile_add_span(k->profile, span))
        set->lost++;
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
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (by_thread_and_start(&covers[middle], &key) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 && covers[low - 1].thread == key.thread && covers[low - 1].end >= key.start;
}

static struct open_thread *find_open(const struct kept_spans *k, uint64_t id)
{
    struct open_thread *thread = NULL;
    HASH_FIND(hh, k->open, &id, sizeof id, thread);
    return thread;
}

/* Returns how many stay for the sake of kept calls. */
static size_t prune(struct kept_spans *k)
{
    struct span_set *set = k->profile->spans;
    size_t cover_count = 0, count = 0, covered = 0;
    struct cover *covers = set->unmounts.count ? list_covers(set, &cover_count) : NULL;
    if (!covers)
        return 0;
    for (size_t i = 0; i < set->unmounts.count; i++) {
        const struct unmount *unmount = &set->unmounts.items[i];
        const struct open_thread *open = find_open(k, unmount->virtual_thread);
        bool in_kept_call = is_covered(covers, cover_count, unmount);
        covered += in_kept_call;
        if (in_kept_call || (open && unmount->time >= open->since))
            set->unmounts.items[count++] = *unmount;
    }
    set->unmounts.count = count;
    free(covers);
    return covered;
}

void kept_spans_prune(struct kept_spans *k)
{
    prune(k);
}

static bool make_room_for_unmount(struct kept_spans *k)
{
    const struct span_set *set = k->profile->spans;
    if (set->unmounts.count < MAX_KEPT_UNMOUNTS)
        return true;
    if (k->unmounts_to_skip > 0) {
        k->unmounts_to_skip--;
        return false;
    }
    while (prune(k) > MAX_KEPT_UNMOUNTS / 2 && k->halvings < MAX_HALVINGS) {
        k->halvings++;
        thin(k);
    }
    if (!has_room(set->unmounts.count, MAX_KEPT_UNMOUNTS))
        k->unmounts_to_skip = MAX_KEPT_UNMOUNTS / 4;
    return set->unmounts.count < MAX_KEPT_UNMOUNTS;
}

static struct open_thread *add_open(struct kept_spans *k, uint64_t id, uint64_t time)
{
    struct open_thread *thread =
        HASH_COUNT(k->open) < MAX_OPEN_THREADS ? calloc(1, sizeof *thread) : NULL;
    if (!thread)
        return NULL;
    thread->id = id;
    thread->since = time;
    HASH_ADD(hh, k->open, id, sizeof thread->id, thread);
    if (thread->hh.tbl)
        return thread;
    free(thread);
    return NULL;
}

void kept_spans_unmount(struct kept_spans *k, uint64_t virtual_thread, uint64_t time,
                        thread_id carrier, stack_id stack)
{
    struct open_thread *thread = find_open(k, virtual_thread);
    if (!thread && !(thread = add_open(k, virtual_thread, time))) {
        k->unmounts_dropped++;
        return;
    }
    thread->is_unmounted = true;
    thread->unmount = (struct unmount){
        .time = time, .virtual_thread = virtual_thread, .left = carrier, .stack = stack
    };
}

void kept_spans_mount(struct kept_spans *k, uint64_t virtual_thread, uint64_t time,
                      thread_id carrier)
{
    struct open_thread *thread = find_open(k, virtual_thread);
    if (!thread || !thread->is_unmounted || time < thread->unmount.time)
        return;
    thread->is_unmounted = false;
    thread->unmount.duration = time - thread->unmount.time;
    thread->unmount.resumed = carrier;
    if (!make_room_for_unmount(k) || !profile_add_unmount(k->profile, &thread->unmount))
        k->unmounts_dropped++;
}

void kept_spans_close_thread(struct kept_spans *k, uint64_t virtual_thread)
{
    struct open_thread *thread = find_open(k, virtual_thread);
    if (!thread)
        return;
    HASH_DEL(k->open, thread);
    free(thread);
}

void kept_spans_rotate(struct kept_spans *k, struct profile *next)
{
    for (struct open_thread *thread = k->open; thread; thread = thread->hh.next) {
        thread->unmount.left = 0; /* ids of the old profile */
        thread->unmount.stack = 0;
    }
    *k = (struct kept_spans){ .profile = next, .draws = k->draws, .open = k->open };
}

void kept_spans_release(struct kept_spans *k)
{
    struct open_thread *thread = k->open;
    HASH_CLEAR(hh, k->open);
    while (thread) {
        struct open_thread *next = thread->hh.next;
        free(thread);
        thread = next;
    }
}
