/*
 * How the rows of one file are to be read. A value such as "1,234", or a time without a zone,
 * cannot be read alone, so the whole file is surveyed first.
 */
#pragma once

#include "analysis/cause.h"
#include "converters/load_tests/columns.h"
#include "converters/load_tests/values.h"

struct reading {
    struct csv_text text;
    struct columns columns;
    struct window recording;

    bool doubtful_is_decimal;
    bool zone_guessed; /* only this offset puts the times in the recording */
    int zone_offset_s;
    uint64_t step_ns; /* how finely the times are written */
    uint64_t bad_rows;
    char first_bad[256]; /* "line 7: ..." */
};

/* Fills in all but `text` and `recording`, or says what is unclear about the file. 0 or -errno. */
MUST_CHECK int reading_survey(struct reading *r, struct error *err);
/* False for a row that holds no request. */
bool reading_row(const struct reading *r, const struct csv_row *row, uint64_t *start,
                 uint64_t *duration);

struct clock_text {
    char text[40];
};

/* "2026-03-01 14:05:09 UTC" */
struct clock_text utc_text(uint64_t ns);
/* "+02:00" */
struct clock_text offset_text(int offset_s);
