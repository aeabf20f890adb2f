/*
 * vegeta encode -to csv, and -to json: see its lib/results.go. The time is the request's start, and
 * the latency is in nanoseconds. The CSV has no header.
 */
#include "converters/load_tests/csv_rows.h"
#include "converters/load_tests/json_lines.h"
#include "converters/load_tests/readers.h"

#include <string.h>

enum column {
    COLUMN_START,
    COLUMN_STATUS,
    COLUMN_LATENCY,
    COLUMN_BYTES_OUT,
    COLUMN_BYTES_IN,
    COLUMN_URL = 10, /* which older releases lack */
};

enum {
    EPOCH_NS_DIGITS = 19,
    MAX_ROW_BYTES = 256 << 20, /* a row holds the response's body */
};

/* A time in nanoseconds, a status, and three more whole numbers. */
bool is_vegeta_csv(const struct results *r)
{
    struct line line = { 0 };
    if (!results_next_line(r, &line))
        return false;
    const char *at = line.at, *end = at + line.length;
    for (int column = COLUMN_START; column <= COLUMN_BYTES_IN; column++) {
        const char *comma = memchr(at, ',', (size_t)(end - at));
        size_t length = comma ? (size_t)(comma - at) : 0;
        uint64_t value;
        if (!whole_number_ns(at, length, 1, &value) ||
            (column == COLUMN_START && length != EPOCH_NS_DIGITS) ||
            (column == COLUMN_STATUS && value != 0 && (value < 100 || value > 999)))
            return false;
        at += length + 1;
    }
    return true;
}

static bool read_ns(const struct csv_row *row, enum column column, uint64_t *ns)
{
    const char *field = csv_field(row, (int)column);
    return whole_number_ns(field, strlen(field), 1, ns);
}

static int read_row(void *context, const struct csv_row *row, struct error *err)
{
    struct result result = { .line = row->line, .label = csv_field(row, COLUMN_URL) };
    if (row->written > COLUMN_BYTES_IN && read_ns(row, COLUMN_START, &result.start) &&
        read_ns(row, COLUMN_LATENCY, &result.duration))
        return results_add(context, &result, err);
    results_bad_row(context, row->line, "lacks vegeta's time, status, latency and sizes");
    return 0;
}

int read_vegeta_csv(struct results *r, struct error *err)
{
    struct csv_text text = { r->name, r->bytes, r->size, ',', MAX_ROW_BYTES };
    return csv_each_row(&text, read_row, r, err);
}

bool is_vegeta_json(const struct results *r)
{
    return json_first_line_has(r,
                               (const char *const[]){ "timestamp", "latency", "bytes_out", NULL });
}

static int read_object(struct results *r, json_t *object, uint32_t line, struct error *err)
{
    json_t *latency = json_object_get(object, "latency");
    struct result result = { .duration = (uint64_t)json_integer_value(latency),
                             .line = line,
                             .label = json_text_at(object, "url") };
    if (json_is_integer(latency) && json_time(json_object_get(object, "timestamp"), &result.start))
        return results_add(r, &result, err);
    results_bad_row(r, line, "lacks a timestamp with a zone, or a latency in whole nanoseconds");
    return 0;
}

int read_vegeta_json(struct results *r, struct error *err)
{
    return json_each_line(r, "", read_object, err);
}
