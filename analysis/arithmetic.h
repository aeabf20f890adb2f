/* Stretches of time, ratios and ranks that no damaged file can make overflow. */
#pragma once

#include "common/base.h"

/* The half-open stretch of time that a report covers. */
struct window {
    uint64_t from, to;
};

/* A start plus a duration; a damaged file cannot make it wrap. */
static inline uint64_t end_of(uint64_t time, uint64_t duration)
{
    return time + min_u64(duration, UINT64_MAX - time);
}

static inline uint64_t distance_u64(uint64_t a, uint64_t b)
{
    return max_u64(a, b) - min_u64(a, b);
}

static inline uint64_t window_length(struct window w)
{
    return w.to > w.from ? w.to - w.from : 0;
}

static inline struct window window_clip(struct window w, uint64_t time, uint64_t duration)
{
    return (struct window){ max_u64(w.from, time), min_u64(w.to, end_of(time, duration)) };
}

/* value * numerator / denominator, without overflow. 0 when the denominator is. */
uint64_t scale_u64(uint64_t value, uint64_t numerator, uint64_t denominator);
/* The rank, from 1, of the percentile that so many thousandths of `count` values do not exceed. */
uint64_t permille_rank(uint64_t count, unsigned thousandths);
/* Orders two uint64_t, or two structures that begin with one, for qsort. */
int compare_u64(const void *a, const void *b);
