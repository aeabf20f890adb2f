/*
 * Gatling's simulation.log, from 2.2 to 3.12, as its LogFileDataWriter.scala writes it. Tabs part
 * the fields, and nothing is quoted:
 *
 *     REQUEST  [scenario]  [user]  groups  name  start  end  OK|KO  message
 *
 * The times are epoch milliseconds. 3.0 dropped the scenario, and 3.4 the user.
 */
#include "converters/load_tests/readers.h"

#include <stdio.h>
#include <string.h>

enum {
    FIRST_STATUS_FIELD = 5,
    LAST_STATUS_FIELD = 7,
};

struct field {
    const char *at;
    size_t length;
};

/* Fields that the line lacks are empty. */
static void split(const struct line *line, struct field fields[LAST_STATUS_FIELD + 1])
{
    const char *at = line->at, *end = at + line->length;
    for (int i = 0; i <= LAST_STATUS_FIELD; i++) {
        const char *tab = memchr(at, '\t', (size_t)(end - at));
        fields[i] = (struct field){ at, (size_t)((tab ? tab : end) - at) };
        at = tab ? tab + 1 : end;
    }
}

static bool is(struct field field, const char *word)
{
    return field.length == strlen(word) && memcmp(field.at, word, field.length) == 0;
}

static bool is_other_record(struct field type)
{
    return is(type, "USER") || is(type, "GROUP") || is(type, "ERROR") || is(type, "RUN") ||
           is(type, "ASSERTION");
}

static bool read_ms(struct field field, uint64_t *ns)
{
    return whole_number_ns(field.at, field.length, NS_PER_MS, ns);
}

/* The name of the request, or NULL when the fields are not those of one. */
static const struct field *read_times(const struct field *fields, struct result *result)
{
    for (int i = FIRST_STATUS_FIELD; i <= LAST_STATUS_FIELD; i++) {
        uint64_t end;
        if ((is(fields[i], "OK") || is(fields[i], "KO")) &&
            read_ms(fields[i - 2], &result->start) && read_ms(fields[i - 1], &end)) {
            result->duration = end - result->start;
            return &fields[i - 3];
        }
    }
    return NULL;
}

bool is_gatling_log(const struct results *r)
{
    struct field fields[LAST_STATUS_FIELD + 1];
    for (struct line line = { 0 }; results_next_line(r, &line);) {
        split(&line, fields);
        uint64_t start;
        if (is(fields[0], "RUN"))
            return read_ms(fields[3], &start) || read_ms(fields[4], &start);
        if (is(fields[0], "REQUEST"))
            return read_times(fields, &(struct result){ 0 }) != NULL;
        if (!is_other_record(fields[0]))
            break;
    }
    return false;
}

int read_gatling_log(struct results *r, struct error *err)
{
    int rc = 0;
    for (struct line line = { 0 }; rc == 0 && results_next_line(r, &line);) {
        struct field fields[LAST_STATUS_FIELD + 1];
        split(&line, fields);
        if (is_other_record(fields[0]))
            continue;
        char label[256];
        struct result result = { .line = line.number, .label = label };
        const struct field *name = is(fields[0], "REQUEST") ? read_times(fields, &result) : NULL;
        if (!name) {
            results_bad_row(r, line.number, "is not a REQUEST with a start, an end and a status");
            continue;
        }
        snprintf(label, sizeof label, "%.*s", (int)min_u64(name->length, sizeof label), name->at);
        rc = results_add(r, &result, err);
    }
    return rc;
}
