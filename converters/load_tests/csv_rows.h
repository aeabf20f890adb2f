/* The rows of CSV text, with their line numbers. */
#pragma once

#include "common/error.h"

enum {
    CSV_MAX_COLUMNS = 1024,
    CSV_MAX_ROW_BYTES = 1 << 20, /* for formats that hold no bodies */
};

struct csv_text {
    const char *name; /* for messages */
    const char *bytes;
    size_t size;
    char separator;
    size_t max_row_bytes;
};

/* Lasts for the call only. */
struct csv_row {
    uint32_t line;   /* where it begins, from 1 */
    size_t count;    /* without the empty fields at its end; never 0 */
    size_t written;  /* with them */
    bool unfinished; /* the text ends in it, with no line break */
    const char *fields[CSV_MAX_COLUMNS];
};

/* Returns 0 to go on, a positive number to stop, or -errno with `err` set. */
typedef int csv_row_handler(void *context, const struct csv_row *row, struct error *err);

/* Calls `handler` for each row that is not empty. Returns its last result, or -errno. */
MUST_CHECK int csv_each_row(const struct csv_text *text, csv_row_handler *handler, void *context,
                            struct error *err);

/* "" for a column that the row lacks, or a negative one. */
static inline const char *csv_field(const struct csv_row *row, int column)
{
    return column >= 0 && (size_t)column < row->count ? row->fields[column] : "";
}
