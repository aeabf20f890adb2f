/* What was behind the waits of a timed method's slow calls. */
#pragma once

#include "analysis/span_report.h"
#include "analysis/wakers.h"

/* Set the follower's `evidence` in a zeroed one. */
struct span_behind {
    struct follower follower;
    struct behind_tally tally; /* of the method at hand */
};

/* Adds a call, `weight` times. False when memory is short. */
MUST_CHECK bool span_behind_add(struct span_behind *b, const struct span *span, uint32_t weight);
/* Gives a method, whose tail has its stacks by now, what was added; and begins the next. */
void span_behind_finish(struct span_behind *b, struct span_summary *summary);
void span_behind_release(struct span_behind *b);
