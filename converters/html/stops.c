/* What stopped a JVM's threads, for the timeline: GC pauses, safepoints, stalls and throttling. */
#include "common/text/text.h"
#include "converters/html/page.h"
#include "profile/cpu_load.h"
#include "profile/rules/marks.h"
#include "profile/text_clean.h"

enum {
    /* A shorter time to safepoint is the ordinary cost of stopping the threads. */
    NOTABLE_SYNC_NS = NS_PER_MS,
    /* A kind of stop gets a row if one lasted this long, or all took one part in so many. */
    NOTABLE_STOP_NS = 10 * NS_PER_MS,
    NOTABLE_PART = 200,
};

/* Any stop is described as a pause is: by its time, its JVM and a few words. */
struct stop_row {
    ARRAY_OF(struct gc_pause) list;
};

static void add_stop(struct html_page *page, struct stop_row *row, struct gc_pause stop)
{
    if (view_clip(page->view, &stop.time, &stop.duration))
        page->payload.failed |= !ARRAY_PUSH(row->list, stop);
}

static void find_pauses(struct html_page *page, struct stop_row *row)
{
    for (size_t i = 0; i < page->profile->pauses.count; i++)
        add_stop(page, row, page->profile->pauses.items[i]);
}

static string_id titled(struct profile *p, const char *title, string_id detail)
{
    struct text text = { 0 };
    text_add(&text, "%s%s%.100s", title, detail ? ": " : "", profile_text(p, detail));
    return profile_string(p, text.chars);
}

/* A safepoint gives up to two stops: the time to reach it, and its work unless that is a pause. */
static void find_safepoints(struct html_page *page, struct stop_row *row)
{
    struct profile *p = page->profile;
    for (size_t i = 0; i < p->safepoint_events.count; i++) {
        struct safepoint s = p->safepoint_events.items[i];
        uint64_t sync = min_u64(s.sync_ns, s.duration);
        struct window work = { end_of(s.time, sync), end_of(s.time, s.duration) };
        if (sync >= NOTABLE_SYNC_NS)
            add_stop(page, row,
                     (struct gc_pause){ s.time, sync, titled(p, "Time to safepoint", s.operation),
                                        s.jvm });
        if (window_length(work) && !pause_overlap(&page->analysis->jvm_pauses.indexes[s.jvm], work))
            add_stop(page, row,
                     (struct gc_pause){ work.from, window_length(work),
                                        titled(p, "Safepoint", s.operation), s.jvm });
    }
}

static int by_jvm_and_time(const void *left, const void *right)
{
    const struct gc_pause *a = left;
    const struct gc_pause *b = right;
    return compare_keys(a->jvm, b->jvm, a->time, b->time);
}

/* The throttles of two nested cgroups can overlap. */
static void merge_overlapping(struct stop_row *row)
{
    struct gc_pause *items = row->list.items;
    size_t kept = 0;
    if (row->list.count)
        qsort(items, row->list.count, sizeof *items, by_jvm_and_time);
    for (size_t i = 0; i < row->list.count; i++) {
        struct gc_pause *last = kept ? &items[kept - 1] : NULL;
        if (last && last->jvm == items[i].jvm &&
            items[i].time <= end_of(last->time, last->duration))
            last->duration =
                max_u64(last->duration, end_of(items[i].time - last->time, items[i].duration));
        else
            items[kept++] = items[i];
    }
    row->list.count = kept;
}

/* The stretches in which at least one thread waited for the collector to free memory. */
static void find_stalls(struct html_page *page, struct stop_row *row)
{
    const struct stops *stops = &page->analysis->stops;
    string_id title = profile_string(page->profile, "Allocation stall");
    for (size_t i = 0; i < stops->stalled.count; i++) {
        struct window w = stops->stalled.items[i];
        add_stop(page, row, (struct gc_pause){ w.from, window_length(w), .cause = title });
    }
}

static void find_throttles(struct html_page *page, struct stop_row *row)
{
    struct profile *p = page->profile;
    for (size_t i = 0; i < p->throttles.count; i++) {
        const struct throttle *t = &p->throttles.items[i];
        struct text title = { 0 };
        text_add(&title, "Throttled by a quota of %.3g CPU%s", quota_cpus(&t->quota),
                 t->quota.ns == t->quota.period_ns ? "" : "s");
        add_stop(page, row,
                 (struct gc_pause){ t->time, t->duration, profile_string(p, title.chars), t->jvm });
    }
    merge_overlapping(row);
}

static bool is_notable(const struct html_page *page, const struct stop_row *row)
{
    uint64_t total = 0;
    for (size_t i = 0; i < row->list.count; i++) {
        if (row->list.items[i].duration >= NOTABLE_STOP_NS)
            return true;
        total += row->list.items[i].duration;
    }
    return total > page->analysis->pauses.recorded_ns / NOTABLE_PART;
}

static json_t *describe_stops(struct html_page *page, const struct stop_row *row)
{
    struct payload *out = &page->payload;
    const struct gc_pause *at = row->list.items;
    size_t n = row->list.count;
    json_t *time = COLUMN_OF(out, COLUMN_RISING, page->step, i, n, html_time(page, at[i].time));
    json_t *duration = COLUMN_OF(out, COLUMN_AMOUNTS, 1, i, n, at[i].duration);
    json_t *cause = TEXTS_OF(out, i, n, text_of(page->profile, at[i].cause));
    json_t *jvm = COLUMN_OF(out, COLUMN_IDS, 1, i, n, at[i].jvm);
    return json_pack("{so so so so}", "time", time, "duration", duration, "cause", cause, "jvm",
                     jvm);
}

void html_add_stops(struct html_page *page)
{
    static const struct {
        const char *key;
        void (*find)(struct html_page *, struct stop_row *);
    } kinds[] = {
        { "pauses", find_pauses },
        { "safepoints", find_safepoints },
        { "stalls", find_stalls },
        { "throttles", find_throttles },
    };
    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
        struct stop_row row = { 0 };
        kinds[i].find(page, &row);
        if (kinds[i].find == find_pauses || is_notable(page, &row))
            payload_set(&page->payload, page->report, kinds[i].key, describe_stops(page, &row));
        free(row.list.items);
    }
}
