#include "analysis/span_report.h"

#include "analysis/population.h"
#include "analysis/span_behind.h"
#include "analysis/span_split.h"
#include "analysis/throttled_time.h"

#include <stdlib.h>

static uint32_t weight_of(const struct span *span)
{
    return span->weight ? span->weight : 1;
}

static void count_calls(struct population *calls, struct span_summary *summary,
                        const struct span_method *method, bool from_kept)
{
    if (from_kept)
        population_count_kept(calls);
    else
        population_add_histogram(calls, method);
    struct latency latency = population_latency(calls);
    summary->name = method->name;
    summary->count = latency.count;
    summary->total_ns = latency.total_ns;
    summary->max_ns = latency.max_ns;
    summary->p50_ns = latency.p50_ns;
    summary->p90_ns = latency.p90_ns;
    summary->p99_ns = latency.p99_ns;
    summary->p999_ns = latency.p999_ns;
}

static const struct span *span_of(const struct evidence *e, const struct member *call)
{
    return &e->profile->spans->kept.items[call->index];
}

static bool add_to_tail(struct span_summary *summary, struct pieces *tail,
                        const struct splitter *splitter, const struct span *span,
                        const struct span_split *split)
{
    uint64_t weight = weight_of(span);
    gc_overlap_add(&summary->gc, weight, span->duration, split->pause_ns,
                   pause_chance(splitter->pauses, span->duration));
    summary->tail_kept++;
    summary->tail[throttling_hides_in(splitter->evidence->basis)].throttled_ns +=
        weight * splitter->throttled_ns;
    summary->tail_sampled_cpu_ns += weight * splitter->sampled_cpu_ns;
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        summary->tail[cause].ns += weight * split->ns[cause];
    for (size_t i = 0; span->virtual_thread && i < splitter->carrier_waits.count; i++)
        summary->tail_carrier_ns += weight * window_length(splitter->carrier_waits.items[i].time);
    uint64_t stop_ns[STOP_KIND_COUNT] = { 0 };
    for (size_t i = 0; i < splitter->pieces.list.count; i++) {
        struct piece piece = splitter->pieces.list.items[i];
        stop_ns[stop_at(splitter->evidence->stops, piece.stop)->kind] += piece.ns;
        piece.ns *= weight;
        if (!pieces_add(tail, piece))
            return false;
    }
    gc_overlap_add_stops(&summary->gc, weight, split->pause_ns, stop_ns);
    return true;
}

static void check_tail_cpu(struct span_summary *summary, const struct evidence *e)
{
    struct blame *cpu = &summary->tail[CAUSE_CPU];
    if (!tail_cpu_is_refuted(e, summary->tail_sampled_cpu_ns, cpu->ns, summary->gc.slow,
                             summary->tail_kept))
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
        called[thread_at(e->profile, span_of(e, &calls->kept[i])->thread)->jvm] = true;
    gc_overlap_judge_among(&summary->gc, e->pauses, called, summary->p99_ns);
    free(called);
    return true;
}

static bool summarize(struct span_report *report, struct splitter *splitter,
                      struct span_behind *behind, uint32_t method, struct population *calls)
{
    const struct evidence *e = splitter->evidence;
    struct span_summary *summary = &report->methods[method];
    count_calls(calls, summary, &e->profile->spans->methods.items[method], e->view->windowed);

    struct pieces tail = { 0 };
    bool ok = true;
    /* The slowest go first, so that they are not the ones left if the steps run out. */
    for (size_t i = calls->kept_count; ok && i-- > 0;) {
        const struct span *span = span_of(e, &calls->kept[i]);
        struct span_split *split = split_call(report, splitter, span);
        for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
            summary->all_ns[cause] += weight_of(span) * split->ns[cause];
        population_take_out_pauses(calls, &calls->kept[i], split->pause_ns);
        split->in_tail = span->duration >= summary->p99_ns;
        ok = !split->in_tail || (add_to_tail(summary, &tail, splitter, span, split) &&
                                 span_behind_add(behind, span, weight_of(span)));
    }
    summary->gc.p99_without_ns = population_p99_without_pauses(calls, summary->p99_ns);
    ok = ok && judge_pauses(summary, e, calls);
    check_tail_cpu(summary, e);
    ok = ok && stop_times_find(&summary->tail_stops, e->stops, &tail, summary->gc.overlap_ns) &&
         blame_find_all(summary->tail, &tail, e->profile, e->facts);
    span_behind_finish(behind, summary);
    pieces_release(&tail);
    return ok;
}

static bool summarize_all(struct span_report *report, struct splitter *splitter,
                          struct span_behind *behind, struct member *calls)
{
    const struct span_set *spans = splitter->evidence->profile->spans;
    size_t count = 0;
    for (size_t i = 0; i < spans->kept.count; i++) {
        const struct span *span = &spans->kept.items[i];
        if (began_in_window(splitter->evidence, span->time))
            calls[count++] = (struct member){ span->duration, i, span->method, weight_of(span) };
        else
            split_call(report, splitter, span);
    }
    members_sort(calls, count);
    size_t at = 0;
    for (uint32_t method = 0; method < report->method_count; method++) {
        struct population population = { .kept = calls + at };
        for (; at < count && calls[at].group == method; at++)
            population.kept_count++;
        if (!summarize(report, splitter, behind, method, &population))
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
    struct member *calls = calloc(spans->kept.count + 1, sizeof *calls);
    struct splitter splitter;
    struct span_behind behind = { .follower.evidence = e };
    bool ok = splitter_init(&splitter, e) && calls && report->splits && report->methods &&
              summarize_all(report, &splitter, &behind, calls);
    span_behind_release(&behind);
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
