/* Adding up the totals of two stretches of time. */
#pragma once

#include "profile/spans.h"

void accounting_add(struct accounting *sum, const struct accounting *more);
/* The counts and the histogram; the name stays. */
void span_method_add(struct span_method *sum, const struct span_method *more);
/* Counts `calls` more of this duration. */
void span_method_count(struct span_method *sum, uint64_t duration, uint64_t calls);
/* Safepoints and counters. */
void profile_add_totals(struct profile *sum, const struct profile *more);
