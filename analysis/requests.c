#include "analysis/requests.h"

#include "converters/load_tests/reading.h"
#include "converters/load_tests/text_file.h"
#include "profile/amount.h"
#include "profile/id_table.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_REQUESTS = 20 * 1000 * 1000,
    MAX_LABELS = 100 * 1000, /* further ones are left blank */
    MAX_LABEL_BYTES = 200,
};

struct collector {
    struct request_log *log;
    const struct reading *reading;
    struct key_set labels; /* by hash; numbered as in log->labels */
    struct window seen;    /* the starts of all the file's requests */
};

static int out_of_memory(const char *name, struct error *err)
{
    return error_set(err, -ENOMEM, "cannot read %s", name);
}

static bool push_label(struct request_log *log, const char *text)
{
    char *copy = strndup(text, MAX_LABEL_BYTES);
    if (copy && ARRAY_PUSH(log->labels, copy))
        return true;
    free(copy);
    return false;
}

static bool find_label(struct collector *c, const char *text, uint32_t *label)
{
    uint64_t hash = 0;
    for (size_t i = 0; text[i] && i < MAX_LABEL_BYTES; i++)
        hash = hash_mix(hash, (unsigned char)text[i]);
    *label = key_set_find(&c->labels, hash);
    if (*label || !*text || c->labels.table.count == MAX_LABELS)
        return true;
    *label = key_set_add(&c->labels, hash);
    return *label && push_label(c->log, text);
}

static int collect_row(void *context, const struct csv_row *row, struct error *err)
{
    struct collector *c = context;
    const struct reading *r = c->reading;
    struct request request = { .line = row->line };
    if (!reading_row(r, row, &request.time, &request.duration))
        return 0;
    c->seen =
        (struct window){ min_u64(c->seen.from, request.time), max_u64(c->seen.to, request.time) };
    /* One that began before the recording, or ended after it, may have met a pause unseen. */
    if (request.time < r->recording.from ||
        end_of(request.time, request.duration) > r->recording.to) {
        c->log->outside++;
        return 0;
    }
    if (c->log->requests.count == MAX_REQUESTS)
        return error_say(err, -E2BIG,
                         "%s has more than %d requests in the recording; narrow that with --from "
                         "and --to",
                         r->text.name, MAX_REQUESTS);
    if (!find_label(c, csv_field(row, r->columns.label), &request.label) ||
        !ARRAY_PUSH(c->log->requests, request))
        return out_of_memory(r->text.name, err);
    return 0;
}

static int refuse_outside(const struct collector *c, struct error *err)
{
    const struct reading *r = c->reading;
    bool apart = c->seen.to < r->recording.from || c->seen.from > r->recording.to;
    return error_say(
        err, -ERANGE,
        "%s: no request lies within the recording. The requests began from %s to %s, and the "
        "recording runs from %s to %s; %s",
        r->text.name, utc_text(c->seen.from).text, utc_text(c->seen.to).text,
        utc_text(r->recording.from).text, utc_text(r->recording.to).text,
        apart ? "is the file from another run, or from a machine whose clock or zone is wrong?"
              : "check the unit of the durations, or record for longer");
}

PRINTF_LIKE(2, 3) static bool add_note(struct request_log *log, const char *format, ...)
{
    char *note;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&note, format, args);
    va_end(args);
    if (length >= 0 && ARRAY_PUSH(log->notes, note))
        return true;
    if (length >= 0)
        free(note);
    return false;
}

static bool add_notes(struct request_log *log, const struct reading *r)
{
    const struct columns *c = &r->columns;
    bool ok = true;
    if (c->time_is == TIME_TAKEN_AS_START)
        ok &= add_note(log,
                       "Column \"%s\" is taken as each request's start; if it is the end, rename "
                       "it end_time.",
                       c->time_name);
    if (r->zone_guessed)
        ok &= add_note(log,
                       "The times have no zone. They are read as UTC%s, the only zone that fits "
                       "the recording.",
                       offset_text(r->zone_offset_s).text);
    if (log->slack_ns)
        ok &= add_note(log,
                       "The times are whole seconds, so each overlap is the most that it can have "
                       "been; %s.",
                       c->generator == GENERATOR_K6 ? "run k6 with K6_CSV_TIME_FORMAT=unix_milli"
                                                    : "write them with milliseconds");
    if (r->bad_rows)
        ok &= add_note(log, "Rows left out as unreadable: %s; %s.",
                       amount(r->bad_rows, UNIT_EVENTS).text, r->first_bad);
    if (log->outside)
        ok &= add_note(log, "Requests left out as not wholly within the recording: %s.",
                       amount(log->outside, UNIT_EVENTS).text);
    return ok;
}

static int by_time_then_line(const void *left, const void *right)
{
    const struct request *a = left;
    const struct request *b = right;
    int order = compare_u64(&a->time, &b->time);
    return order ? order : (a->line > b->line) - (a->line < b->line);
}

static uint64_t sorted_percentile(const uint64_t *values, size_t count, unsigned thousandths)
{
    return values[permille_rank(count, thousandths) - 1];
}

static bool lay_over_pauses(struct request_log *log, const struct pause_index *pauses)
{
    size_t count = log->requests.count;
    struct request *requests = log->requests.items;
    uint64_t *sorted = calloc(count, sizeof *sorted);
    if (!sorted)
        return false;
    qsort(requests, count, sizeof *requests, by_time_then_line);
    for (size_t i = 0; i < count; i++)
        sorted[i] = requests[i].duration;
    qsort(sorted, count, sizeof *sorted, compare_u64);
    log->p50_ns = sorted_percentile(sorted, count, 500);
    log->p99_ns = sorted_percentile(sorted, count, 990);
    log->max_ns = sorted[count - 1];

    struct gc_overlap *gc = &log->gc;
    for (size_t i = 0; i < count; i++) {
        struct request *r = &requests[i];
        uint64_t reach = r->duration + log->slack_ns;
        r->pause_ns = min_u64(
            r->duration, pause_overlap(pauses, (struct window){ r->time, end_of(r->time, reach) }));
        sorted[i] = r->duration - r->pause_ns;
        if (r->duration >= log->p99_ns)
            gc_overlap_add(gc, 1, r->duration, r->pause_ns, pause_chance(pauses, reach));
    }
    qsort(sorted, count, sizeof *sorted, compare_u64);
    gc->p99_without_ns = sorted_percentile(sorted, count, 990);
    gc->times_are_coarse = log->slack_ns != 0;
    gc_overlap_judge(gc, pauses, log->p99_ns);
    free(sorted);
    return true;
}

static int fill_log(struct request_log *log, const struct reading *r,
                    const struct pause_index *pauses, struct error *err)
{
    static const char *const sources[] = {
        [GENERATOR_OTHER] = "CSV", [GENERATOR_JMETER] = "JMeter", [GENERATOR_K6] = "k6"
    };
    log->source = sources[r->columns.generator];
    log->slack_ns = r->step_ns == NS_PER_S ? NS_PER_S : 0;
    if (!push_label(log, ""))
        return out_of_memory(r->text.name, err);
    struct collector c = { .log = log, .reading = r, .seen = { UINT64_MAX, 0 } };
    int rc = csv_each_row(&r->text, collect_row, &c, err);
    key_set_release(&c.labels);
    if (rc < 0)
        return rc;
    if (!log->requests.count)
        return refuse_outside(&c, err);
    return lay_over_pauses(log, pauses) && add_notes(log, r) ? 0 : out_of_memory(r->text.name, err);
}

int request_log_parse(const char *name, const char *text, size_t size,
                      const struct pause_index *pauses, struct request_log **out, struct error *err)
{
    static const char mark[] = "\xef\xbb\xbf";
    if (!pauses->covered.to)
        return error_say(err, -EINVAL, "--requests needs times, and collapsed stacks have none");
    size_t skipped =
        size >= strlen(mark) && memcmp(text, mark, strlen(mark)) == 0 ? strlen(mark) : 0;
    struct reading reading = { .text = { name, text + skipped, size - skipped },
                               .recording = pauses->covered };
    int rc = reading_survey(&reading, err);
    if (rc < 0)
        return rc;
    struct request_log *log = calloc(1, sizeof *log);
    rc = log ? fill_log(log, &reading, pauses, err) : out_of_memory(name, err);
    if (rc < 0)
        request_log_free(log);
    else
        *out = log;
    return rc;
}

int request_log_load(const char *path, const struct pause_index *pauses, struct request_log **out,
                     struct error *err)
{
    struct text_file file = { 0 };
    int rc = text_file_read(&file, path, err);
    if (rc == 0)
        rc = request_log_parse(path, file.bytes.items, file.bytes.count, pauses, out, err);
    free(file.bytes.items);
    return rc;
}

void request_log_free(struct request_log *log)
{
    if (!log)
        return;
    for (size_t i = 0; i < log->labels.count; i++)
        free(log->labels.items[i]);
    for (size_t i = 0; i < log->notes.count; i++)
        free(log->notes.items[i]);
    free(log->labels.items);
    free(log->notes.items);
    free(log->requests.items);
    free(log);
}
