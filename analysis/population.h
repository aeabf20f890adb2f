/* Durations known as a histogram of all and a weighted sample of some, and their percentiles. */
#pragma once

#include "profile/spans.h"

/* A kept call or request. */
struct member {
    uint64_t duration;
    size_t index;    /* in the array that holds it */
    uint32_t group;  /* its method or endpoint */
    uint32_t weight; /* at least 1 */
};

struct population {
    const struct member *kept; /* shortest first */
    size_t kept_count;
    uint64_t count, total_ns, max_ns;
    uint64_t buckets[HISTOGRAM_BUCKETS];
};

struct latency {
    uint64_t count, total_ns, p50_ns, p90_ns, p99_ns, p999_ns, max_ns;
};

/* Orders them by group, and each group by duration. */
void members_sort(struct member *members, size_t count);

/* The counts come either from histograms, or, for a part of a recording, from the weights. */
void population_add_histogram(struct population *all, const struct span_method *histogram);
void population_count_kept(struct population *all);

/*
 * The duration of this rank, from 1 for the shortest. It is that of a kept member where its bucket
 * has one, and so is exact where the bucket's members were all kept.
 */
uint64_t population_at_rank(const struct population *all, uint64_t rank);
struct latency population_latency(const struct population *all);

/* Moves a member to the bucket that it would be in without its pauses. */
void population_take_out_pauses(struct population *all, const struct member *member,
                                uint64_t pause_ns);
/* The p99 once the pauses are taken out, given the one from before. */
uint64_t population_p99_without_pauses(const struct population *all, uint64_t p99_ns);
