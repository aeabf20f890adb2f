/* What each slow or open request gave to each culprit, so that a finding can list its requests. */
#pragma once

#include "analysis/served_report.h"

struct charge;

/* Makes the shares of a request from its charges. False when memory is short. */
MUST_CHECK bool request_shares_add(struct served_report *report, struct request_split *split,
                                   const struct stack_facts *facts, const struct charge *charges,
                                   size_t count, const struct request *request);
/* The time that a request, counted as often as its weight, gave to a culprit of the report. */
uint64_t request_share_of(const struct served_report *report, const struct request_split *split,
                          const struct stack_facts *facts, const struct culprit *culprit);
