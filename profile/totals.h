/* Adding up the totals of two stretches of time. */
#pragma once

#include "profile/spans.h"

void accounting_add(struct accounting *sum, const struct accounting *more);
/* The counts and the histogram; the name stays. */
void span_method_add(struct span_method *sum, const struct span_method *more);
/* Safepoints and counters. */
void profile_add_totals(struct profile *sum, const struct profile *more);
