#include "analysis/span_report.h"

#include "analysis/span_split.h"
#include "common/search.h"

#include <stdlib.h>
#include <string.h>

/* A kept call, in an array ordered by method and then by duration. */
struct call {
    uint64_t duration;
    const struct span *span;
};

/* One method's calls. */
struct population {
    const struct call *kept;
    size_t kept_count;
    uint64_t count, max_ns;
    uint64_t buckets[HISTOGRAM_BUCKETS];
};

static int compare_calls(const void *left, const void *right)
{
    const struct call *a = left;
    const struct call *b = right;
    if (a->span->method != b->span->method)
        return a->span->method < b->span->method ? -1 : 1;
    return compare_u64(a, b);
}

static uint64_t weight_of(const struct span *span)
{
    return max_u64(span->weight, 1);
}

static bool in_window(const struct view *v, const struct span *span)
{
    return !v->windowed || (span->time >= v->from && span->time < v->to);
}

/* The bucket that holds the call of this rank. `*rank` becomes its rank within the bucket. */
static uint32_t bucket_of_rank(const uint64_t *buckets, uint64_t *rank)
{
    uint32_t bucket = 0;
    for (; bucket + 1 < HISTOGRAM_BUCKETS && *rank > buckets[bucket]; bucket++)
        *rank -= buckets[bucket];
    return bucket;
}

static uint64_t bucket_middle(uint32_t bucket)
{
    return (histogram_floor(bucket) + histogram_floor(bucket + 1)) / 2;
}

static size_t calls_shorter_than(const struct population *calls, uint64_t duration)
{
    return PARTITION_POINT(i, calls->kept_count, calls->kept[i].duration < duration);
}

/*
 * The least duration that so many thousandths of the calls do not exceed. It is the duration of a
 * kept call where its bucket has one, and so is exact where the bucket's calls were all kept.
 */
static uint64_t percentile(const struct population *calls, unsigned thousandths)
{
    if (!calls->count)
        return 0;
    uint64_t rank = permille_rank(calls->count, thousandths);
    uint32_t bucket = bucket_of_rank(calls->buckets, &rank);
    size_t first = calls_shorter_than(calls, histogram_floor(bucket));
    uint64_t ceiling = bucket + 1 < HISTOGRAM_BUCKETS ? histogram_floor(bucket + 1) : UINT64_MAX;
    size_t kept = calls_shorter_than(calls, ceiling) - first;
    if (!kept)
        return min_u64(bucket_middle(bucket), calls->max_ns);
    uint64_t at = scale_u64(rank - 1, kept, calls->buckets[bucket]);
    return calls->kept[first + min_u64(at, kept - 1)].duration;
}

static void count_calls(struct population *calls, struct span_summary *summary,
                        const struct span_method *method, bool from_kept)
{
    if (!from_kept) {
        memcpy(calls->buckets, method->buckets, sizeof calls->buckets);
        calls->count = method->count;
        calls->max_ns = method->max_ns;
        summary->total_ns = method->total_ns;
    }
    for (size_t i = 0; from_kept && i < calls->kept_count; i++) {
        const struct span *span = calls->kept[i].span;
        calls->buckets[histogram_bucket(span->duration)] += weight_of(span);
        calls->count += weight_of(span);
        calls->max_ns = span->duration;
        summary->total_ns += span->duration * weight_of(span);
    }
    summary->name = method->name;
    summary->count = calls->count;
    summary->max_ns = calls->max_ns;
    summary->p50_ns = percentile(calls, 500);
    summary->p90_ns = percentile(calls, 900);
    summary->p99_ns = percentile(calls, 990);
    summary->p999_ns = percentile(calls, 999);
}

/* Moves a call to the bucket that it would be in without its pauses. */
static void take_out_pauses(struct population *calls, const struct span *span, uint64_t pause_ns)
{
    uint64_t *from = &calls->buckets[histogram_bucket(span->duration)];
    uint64_t moved = min_u64(*from, weight_of(span));
    *from -= moved;
    calls->buckets[histogram_bucket(span->duration - pause_ns)] += moved;
}

static uint64_t p99_without_pauses(const struct population *calls, uint64_t p99)
{
    uint64_t rank = permille_rank(calls->count, 990);
    uint32_t bucket = bucket_of_rank(calls->buckets, &rank);
    return bucket >= histogram_bucket(p99) ? p99 : bucket_middle(bucket);
}

static bool add_to_tail(struct span_summary *summary, struct pieces *tail,
                        const struct splitter *splitter, const struct span *span,
                        const struct span_split *split)
{
    uint64_t weight = weight_of(span);
    gc_overlap_add(&summary->gc, weight, span->duration, split->pause_ns,
                   pause_chance(splitter->pauses, span->duration));
    summary->tail_kept++;
    summary->tail_sampled_cpu_ns += weight * splitter->sampled_cpu_ns;
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        summary->tail[cause].ns += weight * split->ns[cause];
    for (size_t i = 0; i < splitter->pieces.list.count; i++) {
        struct piece piece = splitter->pieces.list.items[i];
        piece.ns *= weight;
        if (!pieces_add(tail, piece))
            return false;
    }
    return true;
}

/*
 * Time that no recorded wait explains is taken for CPU time. The samples of one call are too few to
 * contradict that, but those of all the slow calls together may.
 */
static void check_tail_cpu(struct span_summary *summary, const struct evidence *e)
{
    if (e->basis != BASIS_OFFCPU || !e->cpu.track)
        return;
    uint64_t interval = scale_u64(e->cpu.track->interval, summary->gc.slow, summary->tail_kept);
    struct blame *cpu = &summary->tail[CAUSE_CPU];
    if (!samples_refute(summary->tail_sampled_cpu_ns, cpu->ns, interval))
        return;
    summary->tail[CAUSE_UNKNOWN].ns += cpu->ns - summary->tail_sampled_cpu_ns;
    cpu->ns = summary->tail_sampled_cpu_ns;
}

static struct span_split *split_call(struct span_report *report, struct splitter *splitter,
                                     const struct span *span)
{
    struct span_split *split =
        &report->splits[span - splitter->evidence->profile->spans->kept.items];
    report->unsplit += !splitter_split(splitter, span, split);
    return split;
}

/* Sets the slow calls against the pauses of the JVMs in which the method was called, and no other.
 */
static bool judge_pauses(struct span_summary *summary, const struct evidence *e,
                         const struct population *calls)
{
    bool *called = calloc(e->pauses->count, sizeof *called);
    if (!called)
        return false;
    for (size_t i = 0; i < calls->kept_count; i++)
        called[thread_at(e->profile, calls->kept[i].span->thread)->jvm] = true;
    struct pause_index totals = { 0 };
    for (size_t jvm = 0; jvm < e->pauses->count; jvm++) {
        const struct pause_index *index = &e->pauses->indexes[jvm];
        if (!called[jvm] && calls->kept_count)
            continue;
        totals.covered_count += index->covered_count;
        totals.total_ns += index->total_ns;
        totals.recorded_ns += index->recorded_ns;
    }
    gc_overlap_judge(&summary->gc, &totals, summary->p99_ns);
    free(called);
    return true;
}

static bool summarize(struct span_report *report, struct splitter *splitter, uint32_t method,
                      struct population *calls)
{
    const struct evidence *e = splitter->evidence;
    struct span_summary *summary = &report->methods[method];
    count_calls(calls, summary, &e->profile->spans->methods.items[method], e->view->windowed);

    struct pieces tail = { 0 };
    bool ok = true;
    /* The slowest go first, so that they are not the ones left if the steps run out. */
    for (size_t i = calls->kept_count; ok && i-- > 0;) {
        const struct span *span = calls->kept[i].span;
        struct span_split *split = split_call(report, splitter, span);
        for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
            summary->all_ns[cause] += weight_of(span) * split->ns[cause];
        take_out_pauses(calls, span, split->pause_ns);
        split->in_tail = span->duration >= summary->p99_ns;
        ok = !split->in_tail || add_to_tail(summary, &tail, splitter, span, split);
    }
    summary->gc.p99_without_ns = p99_without_pauses(calls, summary->p99_ns);
    ok = ok && judge_pauses(summary, e, calls);
    check_tail_cpu(summary, e);
    ok = ok && blame_find_all(summary->tail, &tail, e->profile, e->facts);
    pieces_release(&tail);
    return ok;
}

static bool summarize_all(struct span_report *report, struct splitter *splitter, struct call *calls)
{
    const struct span_set *spans = splitter->evidence->profile->spans;
    size_t count = 0;
    for (size_t i = 0; i < spans->kept.count; i++) {
        const struct span *span = &spans->kept.items[i];
        if (in_window(splitter->evidence->view, span))
            calls[count++] = (struct call){ span->duration, span };
        else
            split_call(report, splitter, span);
    }
    qsort(calls, count, sizeof *calls, compare_calls);
    size_t at = 0;
    for (uint32_t method = 0; method < report->method_count; method++) {
        struct population population = { .kept = calls + at };
        for (; at < count && calls[at].span->method == method; at++)
            population.kept_count++;
        if (!summarize(report, splitter, method, &population))
            return false;
    }
    return !splitter->out_of_memory;
}

bool span_report_build(struct span_report *report, const struct evidence *e)
{
    const struct span_set *spans = e->profile->spans;
    *report = (struct span_report){
        .basis = e->basis,
        .splits = calloc(spans->kept.count + 1, sizeof *report->splits),
        .methods = calloc(spans->methods.count + 1, sizeof *report->methods),
        .method_count = spans->methods.count,
    };
    struct call *calls = calloc(spans->kept.count + 1, sizeof *calls);
    struct splitter splitter;
    bool ok = splitter_init(&splitter, e) && calls && report->splits && report->methods &&
              summarize_all(report, &splitter, calls);
    splitter_release(&splitter);
    free(calls);
    return ok;
}

void span_report_release(struct span_report *report)
{
    free(report->splits);
    free(report->methods);
    *report = (struct span_report){ 0 };
}
