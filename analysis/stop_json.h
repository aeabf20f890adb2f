/* The JVM's own stops in the JSON report. */
#pragma once

#include "analysis/analysis.h"

#include <jansson.h>

/* The list `stops`, most time first. */
json_t *stops_json(const struct analysis *a);
/* Adds a stop's kind, its operation, and who is at fault. */
json_t *with_stop(json_t *o, const struct analysis *a, uint32_t number);
/* The object `ms_by_stop`. */
json_t *stop_times_json(const uint64_t ns[STOP_KIND_COUNT]);
