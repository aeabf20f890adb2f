#include "analysis/throttles.h"

#include "common/search.h"
#include "profile/cpu_load.h"

#include <stdlib.h>

static int by_jvm_and_time(const void *left, const void *right)
{
    const struct throttled_window *a = left;
    const struct throttled_window *b = right;
    return a->jvm != b->jvm ? (a->jvm > b->jvm) - (a->jvm < b->jvm) : compare_u64(a, b);
}

bool throttle_index_build(struct throttle_index *index, const struct profile *p)
{
    *index = (struct throttle_index){ 0 };
    if (!ARRAY_RESERVE(index->windows, p->throttles.count + 1))
        return false;
    struct throttled_window *windows = index->windows.items;
    for (size_t i = 0; i < p->throttles.count; i++) {
        const struct throttle *t = &p->throttles.items[i];
        windows[i] = (struct throttled_window){ .time = { t->time, end_of(t->time, t->duration) },
                                                .jvm = t->jvm };
    }
    qsort(windows, p->throttles.count, sizeof *windows, by_jvm_and_time);
    for (size_t i = 0; i < p->throttles.count; i++) {
        struct throttled_window next = windows[i];
        struct throttled_window *last =
            index->windows.count ? &windows[index->windows.count - 1] : NULL;
        if (last && last->jvm == next.jvm && next.time.from < last->time.to) {
            last->time.to = max_u64(last->time.to, next.time.to);
            continue;
        }
        next.before_ns = last ? last->before_ns + window_length(last->time) : 0;
        windows[index->windows.count++] = next;
    }
    return true;
}

void throttle_index_release(struct throttle_index *index)
{
    free(index->windows.items);
    *index = (struct throttle_index){ 0 };
}

/* The last in the index's order that begins at or before `time`, or NULL. */
static const struct throttled_window *last_begun(const struct throttle_index *index, uint32_t jvm,
                                                 uint64_t time)
{
    const struct throttled_window key = { .time.from = time, .jvm = jvm };
    size_t begun = PARTITION_POINT(i, index->windows.count,
                                   by_jvm_and_time(&index->windows.items[i], &key) <= 0);
    return begun ? &index->windows.items[begun - 1] : NULL;
}

static uint64_t throttled_before(const struct throttle_index *index, uint32_t jvm, uint64_t time)
{
    const struct throttled_window *last = last_begun(index, jvm, time);
    if (!last)
        return 0;
    uint64_t to = last->jvm == jvm ? min_u64(last->time.to, time) : last->time.to;
    return last->before_ns + (to - last->time.from);
}

uint64_t throttle_overlap(const struct throttle_index *index, uint32_t jvm, struct window w)
{
    if (!index->windows.count || !window_length(w))
        return 0;
    return throttled_before(index, jvm, w.to) - throttled_before(index, jvm, w.from);
}

struct window throttle_at(const struct throttle_index *index, uint32_t jvm, uint64_t time)
{
    const struct throttled_window *last = last_begun(index, jvm, time);
    return last && last->jvm == jvm && time < last->time.to ? last->time : (struct window){ 0 };
}
