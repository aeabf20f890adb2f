/*
 * Whether the slowest served requests were slow enough to blame anything for. Every service has a
 * slowest one percent, and those spend their time somewhere.
 */
#pragma once

#include "analysis/analysis.h"

enum tail_verdict {
    TAIL_HAS_CULPRIT,
    TAIL_NO_CULPRIT, /* they were quick, and near the median */
    TAIL_TOO_FEW,    /* likewise, but so few requests show little */
    TAIL_UNKNOWN,    /* they were slow, and the largest part of their time is unexplained */
    TAIL_ELSEWHERE,  /* they were quick, but the load generator waited much longer */
};

enum tail_verdict tail_verdict_of(const struct analysis *a);
/* "no_culprit" */
const char *tail_verdict_key(enum tail_verdict verdict);

/* Whether the culprits of the tail are to be named as such. */
static inline bool tail_is_slow(enum tail_verdict verdict)
{
    return verdict == TAIL_HAS_CULPRIT || verdict == TAIL_UNKNOWN;
}

/* Whether most of the latency that the load generator saw lies outside a p99 of this length. */
bool client_waited_longer(const struct analysis *a, uint64_t p99_ns);
