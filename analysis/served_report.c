#include "analysis/served_report.h"

#include <stdlib.h>

static uint64_t requests_in(const struct served_set *set)
{
    uint64_t count = set->open_count;
    for (size_t i = 0; i < set->endpoints.count; i++)
        count += set->endpoints.items[i].count;
    return count;
}

static int most_requests_first(const void *left, const void *right)
{
    const struct endpoint_summary *a = left;
    const struct endpoint_summary *b = right;
    return compare_u64(&b->latency.count, &a->latency.count);
}

static struct latency measure(const struct view *v, const struct member *kept, size_t count,
                              const struct span_method *histograms, size_t histogram_count)
{
    struct population all = { .kept = kept, .kept_count = count };
    if (v->windowed)
        population_count_kept(&all);
    for (size_t i = 0; !v->windowed && i < histogram_count; i++)
        population_add_histogram(&all, &histograms[i]);
    return population_latency(&all);
}

bool served_report_build(struct served_report *report, const struct evidence *e)
{
    const struct served_set *sets = e->profile->served;
    bool by_probe = !requests_in(&sets[SERVED_SOCKET]) &&
                    (requests_in(&sets[SERVED_PROBE]) || !sets[SERVED_SOCKET].recorded);
    *report = (struct served_report){ .source = by_probe ? SERVED_PROBE : SERVED_SOCKET,
                                      .basis = e->basis };
    const struct served_set *set = &sets[report->source];
    report->recorded = set->recorded || requests_in(set);
    report->open_count = set->open_count;
    for (size_t i = 0; i < set->open.count; i++)
        report->open_longest_ns = max_u64(report->open_longest_ns, set->open.items[i].duration);
    for (enum served_source source = 0; source < SERVED_SOURCE_COUNT; source++) {
        report->splits[source] = calloc(sets[source].kept.count + 1, sizeof(struct request_split));
        report->open_splits[source] =
            calloc(sets[source].open.count + 1, sizeof(struct request_split));
        if (!report->splits[source] || !report->open_splits[source])
            return false;
    }
    struct member *kept = calloc(set->kept.count + 1, sizeof *kept);
    size_t count = 0;
    for (size_t i = 0; kept && i < set->kept.count; i++) {
        const struct request *r = &set->kept.items[i];
        if (began_in_window(e, r->time))
            kept[count++] = (struct member){ r->duration, i, r->endpoint, max_u64(r->weight, 1) };
    }
    if (!kept)
        return false;
    members_sort(kept, count);
    bool ok = true;
    size_t at = 0;
    for (uint32_t i = 0; ok && i < set->endpoints.count; i++) {
        size_t first = at;
        while (at < count && kept[at].group == i)
            at++;
        const struct span_method *endpoint = &set->endpoints.items[i];
        struct endpoint_summary summary = {
            .name = endpoint->name,
            .source = report->source,
            .index = i,
            .latency = measure(e->view, kept + first, at - first, endpoint, 1),
        };
        ok = !summary.latency.count || ARRAY_PUSH(report->endpoints, summary);
    }
    if (report->endpoints.count)
        qsort(report->endpoints.items, report->endpoints.count, sizeof *report->endpoints.items,
              most_requests_first);
    qsort(kept, count, sizeof *kept, compare_u64);
    report->latency = measure(e->view, kept, count, set->endpoints.items, set->endpoints.count);
    free(kept);
    return ok;
}

void served_report_release(struct served_report *report)
{
    free(report->endpoints.items);
    for (enum served_source source = 0; source < SERVED_SOURCE_COUNT; source++) {
        free(report->splits[source]);
        free(report->open_splits[source]);
    }
    free(report->stretches.items);
    free(report->culprits.items);
    free(report->stuck.items);
    *report = (struct served_report){ 0 };
}

const char *served_source_key(enum served_source source)
{
    return source == SERVED_SOCKET ? "socket" : "probe";
}
