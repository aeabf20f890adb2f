/* An analysis as text and as JSON. */
#pragma once

#include "converters/analysis/analysis.h"

#include <jansson.h>
#include <stdio.h>

/* The findings, with the stack behind each. */
void analysis_write_findings(const struct analysis *a, FILE *out);
/* The table of CPU against wall time, and the idle threads. Nothing where it is not known. */
void analysis_write_methods(const struct analysis *a, FILE *out);
/*
 * Adds "findings" to the object, and "spans", "requests", "thread_time", "cpu_vs_wall" and
 * "allocators" where they apply. False when memory is short.
 */
MUST_CHECK bool analysis_add_json(const struct analysis *a, json_t *root);

/* Analyses `p` and writes the few lines that follow a recording. 0 or -errno. */
MUST_CHECK int explain_briefly(const struct profile *p, const struct report_options *options,
                               FILE *out, struct error *err);
