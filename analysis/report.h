/* An analysis as text and as JSON. */
#pragma once

#include "analysis/analysis.h"

#include <jansson.h>
#include <stdio.h>

/* The findings, with the stack behind each, and the top peers and files. */
void analysis_write_findings(const struct analysis *a, FILE *out);
/* The text report's part: the findings, unless only CPU was recorded, and CPU against wall time. */
void analysis_write_sections(const struct analysis *a, FILE *out);
/*
 * Adds "findings" and "spans" to the object, and "requests", "thread_time", "waits", "cpu_vs_wall",
 * "gc_by_jvm" and "allocators" where they apply. Takes over `root` and returns it, as json_with
 * does.
 */
json_t *analysis_with_json(const struct analysis *a, json_t *root);

/* Analyses `p` and writes the few lines that follow a recording. 0 or -errno. */
MUST_CHECK int explain_briefly(struct profile *p, const struct report_options *options, FILE *out,
                               struct error *err);
