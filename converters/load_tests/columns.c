#include "converters/load_tests/columns.h"

#include "converters/load_tests/values.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_TITLE_LINES = 100,
    FOUND = 1,
    NOT_FOUND = 2,
};

/* Names are squeezed, and each list has the likeliest first. */
static const char *const STARTS[] = { "starttime", "start",          "startedat",
                                      "started",   "starttimestamp", "requeststart",
                                      "begin",     "begintime",      "sentat",
                                      NULL };
static const char *const ENDS[] = { "endtime",      "end",         "endedat",   "ended",
                                    "endtimestamp", "finishtime",  "finish",    "finishedat",
                                    "finished",     "completedat", "completed", NULL };
static const char *const TIMES[] = { "timestamp", "datetime", "time", "date", "ts",
                                     "epoch",     "unixtime", "when", "t",    NULL };
static const char *const DURATIONS[] = {
    "elapsed",     "elapsedtime", "duration",  "requestduration", "responsetime", "latency",
    "requesttime", "totaltime",   "timetaken", "servicetime",     "took",         "rt",
    "time",        NULL
};
static const char *const LABELS[] = { "label", "name", "request", "endpoint",
                                      "url",   "uri",  "path",    NULL };

typedef bool suffix_test(const char *suffix);

static bool is_nothing(const char *suffix)
{
    return !*suffix;
}

static uint64_t suffix_unit(const char *suffix)
{
    return unit_ns(suffix + (strncmp(suffix, "in", 2) == 0 ? 2 : 0));
}

static bool suits_duration(const char *suffix)
{
    return !*suffix || suffix_unit(suffix);
}

/* "utc0200" is what squeezing leaves of "(UTC+02:00)". */
static bool suits_time(const char *suffix)
{
    static const char *const words[] = {
        "utc", "gmt", "z", "local", "epoch", "unix", "iso", "rfc"
    };
    for (size_t i = 0; i < ARRAY_SIZE(words); i++)
        if (strncmp(suffix, words[i], strlen(words[i])) == 0)
            suffix += strlen(words[i]);
    return suits_duration(suffix + strspn(suffix, "0123456789"));
}

struct header {
    const struct csv_row *row;
    char names[CSV_MAX_COLUMNS][COLUMN_NAME_SIZE];
    const char *suffix; /* of the last name found */
};

/* The first column but `taken` that has the likeliest of these names, or -1. */
static int find(struct header *h, const char *const *names, suffix_test *suits, int taken)
{
    for (; *names; names++) {
        size_t length = strlen(*names);
        for (int i = 0; i < (int)h->row->count; i++) {
            if (i == taken || strncmp(h->names[i], *names, length) != 0 ||
                !suits(h->names[i] + length))
                continue;
            h->suffix = h->names[i] + length;
            return i;
        }
    }
    return -1;
}

static int find_exactly(struct header *h, const char *name)
{
    return find(h, (const char *const[]){ name, NULL }, is_nothing, -1);
}

static void read_zone(struct columns *c, const char *written, const char *suffix)
{
    const char *sign = strrchr(written, '+') ? strrchr(written, '+') : strrchr(written, '-');
    if (strstr(suffix, "local"))
        c->zone = ZONE_LOCAL;
    else if ((sign && zone_parse(sign, &c->zone_offset_s)) || zone_parse(suffix, &c->zone_offset_s))
        c->zone = ZONE_OFFSET;
}

static bool find_time(struct header *h, struct columns *c)
{
    c->time_is = TIME_IS_START;
    c->time = find(h, STARTS, suits_time, -1);
    if (c->time < 0) {
        c->time_is = TIME_IS_END;
        c->time = find(h, ENDS, suits_time, -1);
    }
    if (c->time < 0) {
        c->time_is = TIME_TAKEN_AS_START;
        c->time = find(h, TIMES, suits_time, -1);
    }
    if (c->time < 0)
        return false;
    read_zone(c, h->row->fields[c->time], h->suffix);
    c->date = find(h, (const char *const[]){ "date", NULL }, is_nothing, c->time);
    return true;
}

static bool find_duration(struct header *h, struct columns *c)
{
    c->metric = find_exactly(h, "metricname");
    c->duration = find_exactly(h, "metricvalue");
    if (c->metric >= 0 && c->duration >= 0) {
        c->generator = GENERATOR_K6;
        c->time_is = TIME_IS_END;
        c->unit_ns = NS_PER_MS;
        return true;
    }
    c->metric = -1;
    c->duration = find(h, DURATIONS, suits_duration, c->time);
    if (c->duration < 0)
        return false;
    c->unit_ns = suffix_unit(h->suffix);
    if (c->duration == find_exactly(h, "elapsed") &&
        strncmp(h->names[c->time], "timestamp", 9) == 0) {
        c->generator = GENERATOR_JMETER;
        c->time_is = TIME_IS_START;
        c->unit_ns = NS_PER_MS;
    }
    return true;
}

/*
 * JMeter's default columns, in the order of its CSVSaveService.java: timeStamp, elapsed, label,
 * responseCode, responseMessage, threadName, dataType, success, and more. Any can be turned off, so
 * the word in `success` is what shows that those before it are all there.
 */
static bool is_headerless_jmeter(const struct csv_row *row, struct columns *c)
{
    const char *success = csv_field(row, 7);
    struct stamp stamp;
    struct number elapsed;
    if ((strcasecmp(success, "true") != 0 && strcasecmp(success, "false") != 0) ||
        !stamp_parse(row->fields[0], UINT64_MAX, &stamp) ||
        !number_parse(row->fields[1], &elapsed) || *elapsed.rest)
        return false;
    *c = (struct columns){ .generator = GENERATOR_JMETER,
                           .header_line = row->line - 1,
                           .count = row->written,
                           .time = 0,
                           .duration = 1,
                           .label = 2,
                           .message = 4,
                           .date = -1,
                           .metric = -1,
                           .time_name = "timeStamp",
                           .duration_name = "elapsed",
                           .time_is = TIME_IS_START,
                           .unit_ns = NS_PER_MS };
    return true;
}

struct search {
    struct columns *out;
    struct header header;
    /* For the message: the first time column that had no durations beside it. */
    uint32_t lone_line;
    char lone_name[COLUMN_NAME_SIZE];
};

static int try_row(void *context, const struct csv_row *row, struct error *err)
{
    (void)err;
    struct search *s = context;
    struct header *h = &s->header;
    if (row->line > MAX_TITLE_LINES)
        return NOT_FOUND;
    if (is_headerless_jmeter(row, s->out))
        return FOUND;
    h->row = row;
    for (size_t i = 0; i < row->count; i++)
        squeeze(row->fields[i], h->names[i], sizeof h->names[i]);
    struct columns c = { .header_line = row->line, .has_header = true, .count = row->count };
    if (!find_time(h, &c))
        return 0;
    snprintf(c.time_name, sizeof c.time_name, "%s", row->fields[c.time]);
    if (!find_duration(h, &c)) {
        if (!s->lone_line) {
            s->lone_line = row->line;
            memcpy(s->lone_name, c.time_name, sizeof s->lone_name);
        }
        return 0;
    }
    snprintf(c.duration_name, sizeof c.duration_name, "%s", row->fields[c.duration]);
    c.label = find(h, LABELS, is_nothing, -1);
    c.message = find_exactly(h, "responsemessage");
    *s->out = c;
    return FOUND;
}

int columns_find(struct csv_text *text, struct columns *out, struct error *err)
{
    struct search search = { .out = out };
    bool parsed = false; /* with the wrong separator, even good quotation marks do not pair up */
    for (const char *separator = ",;\t|"; *separator; separator++) {
        text->separator = *separator;
        int rc = csv_each_row(text, try_row, &search, err);
        if (rc == FOUND)
            return 0;
        if (rc == -ENOMEM)
            return rc;
        parsed |= rc >= 0;
    }
    if (search.lone_line)
        return error_say(err, -ENOMSG,
                         "%s, line %u: there is a time column, \"%s\", but none of durations; name "
                         "that one duration_ms, duration_s or duration_us",
                         text->name, search.lone_line, search.lone_name);
    if (!parsed)
        return -ENOMSG; /* the message is that of the CSV that could not be parsed */
    return error_say(
        err, -ENOMSG,
        "%s has no header row that names a time and a duration; give the results of "
        "JMeter, Gatling, k6 or vegeta, or a CSV with columns such as start_time and duration_ms",
        text->name);
}
