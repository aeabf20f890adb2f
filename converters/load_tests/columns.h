/* Finds the header of a load generator's CSV, and in it the columns that matter. */
#pragma once

#include "converters/load_tests/csv_rows.h"

enum generator {
    GENERATOR_OTHER,
    GENERATOR_JMETER,
    GENERATOR_K6,
};

enum {
    COLUMN_NAME_SIZE = 64
};

struct columns {
    enum generator generator;
    uint32_t header_line; /* or, with no header, the line before the first request */
    bool has_header;
    size_t count;
    int time, duration;
    int date, label, metric, message;                                  /* -1 when there is none */
    char time_name[COLUMN_NAME_SIZE], duration_name[COLUMN_NAME_SIZE]; /* as written */
    enum {
        TIME_IS_START,
        TIME_IS_END,
        TIME_TAKEN_AS_START
    } time_is;
    uint64_t unit_ns; /* of the durations; 0 when the header does not say */
    enum {
        ZONE_NOT_GIVEN,
        ZONE_LOCAL,
        ZONE_OFFSET
    } zone;
    int zone_offset_s;
};

/* Also sets `text->separator`. 0, -ENOMSG when there are no such columns, or another -errno. */
MUST_CHECK int columns_find(struct csv_text *text, struct columns *out, struct error *err);
