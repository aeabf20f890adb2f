/* The table of peers, files and run-queue delay, as text and as JSON. */
#pragma once

#include "analysis/wait_table.h"
#include "profile/amount.h"

#include <jansson.h>
#include <stdio.h>

/* What limits the table's counts and percentiles, in whole sentences. */
struct wait_table_caveat {
    char text[256];
};

struct wait_table_caveat wait_table_caveat(const struct wait_table *table);
/* "260"; "~260" for an estimate; "19+" from wall samples, which miss short waits. */
struct amount wait_count_text(const struct wait_table *table, const struct wait_row *row);
/* "3.10 ms"; "<40.0 ms" for a wait that a single wall sample saw. */
struct amount wait_length_text(const struct wait_table *table, uint64_t ns);
/* The first `rows` of each list, and the histograms of the first `histograms`. Nothing if empty. */
void wait_table_write(const struct wait_table *table, struct profile *p, size_t rows,
                      size_t histograms, FILE *out);
/* NULL when memory is short. */
json_t *wait_table_json(const struct wait_table *table, const struct view *view);
