/* Percentiles of the timed methods, and each kept call's duration divided among its causes. */
#pragma once

#include "analysis/behind.h"
#include "analysis/stops.h"
#include "profile/spans.h"

struct span_split {
    uint64_t ns[CAUSE_COUNT]; /* adds up to the span's duration */
    uint64_t pause_ns;        /* the part of ns[CAUSE_GC] that overlaps the collector's pauses */
    bool in_tail;
};

struct span_summary {
    string_id name;
    uint64_t count, total_ns, p50_ns, p90_ns, p99_ns, p999_ns, max_ns;
    /* The tail is the calls at or above p99. Each kept call counts as often as its weight. */
    struct gc_overlap gc;           /* gc.slow is the tail's count, and gc.slow_ns its time */
    struct blame tail[CAUSE_COUNT]; /* adds up to gc.slow_ns */
    struct stop_times tail_stops;   /* adds up to tail[CAUSE_GC].ns */
    struct behind_list behind[2];   /* what `tail` points to, for locks and parks */
    uint64_t tail_kept;
    uint64_t
        tail_carrier_ns; /* of its unmounted time: what is known to be the wait for a carrier */
    uint64_t tail_sampled_cpu_ns; /* what the CPU samples in the tail's calls add up to */
    uint64_t all_ns[CAUSE_COUNT]; /* the same division for all calls */
};

/* A zeroed one is empty. */
struct span_report {
    enum basis basis;
    struct span_split *splits;    /* in the order of profile->spans->kept */
    struct span_summary *methods; /* in the order of profile->spans->methods */
    size_t method_count;
    uint64_t unsplit; /* kept calls left unknown, because calls nest too deeply to split them all */
};

/*
 * Summaries cover the calls that began in the view's window. With --from or --to,
 * counts and percentiles come from the kept calls' weights. False when memory is short; release
 * the report either way.
 */
MUST_CHECK bool span_report_build(struct span_report *report, const struct evidence *e);
void span_report_release(struct span_report *report);
