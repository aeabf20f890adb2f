#include "analysis/requests.h"

#include "converters/input.h"
#include "converters/load_tests/load_test.h"
#include "profile/amount.h"
#include "profile/id_table.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_TEXT_BYTES = 1 << 30,
    MAX_REQUESTS = 20 * 1000 * 1000,
    MAX_LABELS = 100 * 1000, /* further ones are left blank */
    MAX_LABEL_BYTES = 200,
};

struct collector {
    struct request_log *log;
    const struct results *results;
    const struct pause_index *pauses;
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

static int collect(void *context, const struct result *result, struct error *err)
{
    struct collector *c = context;
    const struct results *r = c->results;
    struct logged_request request = { .time = result->start,
                                      .duration = result->duration,
                                      .line = result->line };
    c->seen =
        (struct window){ min_u64(c->seen.from, request.time), max_u64(c->seen.to, request.time) };
    /* One that was partly outside the recording, or in a gap in it, may have met a pause unseen. */
    struct window lifetime = { request.time, end_of(request.time, request.duration) };
    if (!pause_index_covers(c->pauses, lifetime)) {
        c->log->outside++;
        return 0;
    }
    if (c->log->requests.count == MAX_REQUESTS)
        return error_say(err, -E2BIG,
                         "%s has more than %d requests in the recording; narrow that with --from "
                         "and --to",
                         r->name, MAX_REQUESTS);
    if (!find_label(c, result->label, &request.label) || !ARRAY_PUSH(c->log->requests, request))
        return out_of_memory(r->name, err);
    return 0;
}

static int refuse_outside(const struct collector *c, struct error *err)
{
    const struct results *r = c->results;
    bool apart = c->seen.to < r->from || c->seen.from > r->to;
    return error_say(
        err, -ERANGE,
        "%s: no request lies within the recording. The requests began from %s to %s, and the "
        "recording runs from %s to %s; %s",
        r->name, utc_text(c->seen.from).text, utc_text(c->seen.to).text, utc_text(r->from).text,
        utc_text(r->to).text,
        apart ? "is the file from another run, or from a machine whose clock or zone is wrong?"
              : "check the unit of the durations, or record for longer");
}

static int by_time_then_line(const void *left, const void *right)
{
    const struct logged_request *a = left;
    const struct logged_request *b = right;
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
    struct logged_request *requests = log->requests.items;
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
        struct logged_request *r = &requests[i];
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

static int fill_log(struct request_log *log, struct results *r, const struct pause_index *pauses,
                    struct error *err)
{
    if (!push_label(log, ""))
        return out_of_memory(r->name, err);
    struct collector c = { .log = log, .results = r, .pauses = pauses, .seen = { UINT64_MAX, 0 } };
    r->on_request = collect;
    r->context = &c;
    int rc = load_test_read(r, err);
    r->context = NULL;
    key_set_release(&c.labels);
    if (rc < 0)
        return rc;
    if (!log->requests.count)
        return refuse_outside(&c, err);
    if (log->outside)
        results_note(r, "Requests left out as not wholly within the recording: %s.",
                     amount(log->outside, UNIT_EVENTS).text);
    log->source = r->source;
    log->slack_ns = r->whole_seconds ? NS_PER_S : 0;
    return lay_over_pauses(log, pauses) && !r->out_of_memory ? 0 : out_of_memory(r->name, err);
}

int request_log_parse(const char *name, const char *text, size_t size,
                      const struct pause_index *pauses, struct request_log **out, struct error *err)
{
    if (!pauses->covered.to)
        return error_say(err, -EINVAL, "--requests needs times, and collapsed stacks have none");
    struct request_log *log = calloc(1, sizeof *log);
    if (!log)
        return out_of_memory(name, err);
    struct results results = { .name = name,
                               .bytes = text,
                               .size = size,
                               .from = pauses->covered.from,
                               .to = pauses->covered.to };
    int rc = fill_log(log, &results, pauses, err);
    log->notes.items = results.notes.items;
    log->notes.count = log->notes.capacity = results.notes.count;
    if (rc < 0)
        request_log_free(log);
    else
        *out = log;
    return rc;
}

/* Brings the whole text to hand, or enough of a binary file to say what it is. */
static int read_text(struct input *in, struct error *err)
{
    if (input_as_utf8(in) && input_want(in, LOAD_TEST_HEAD_BYTES) &&
        !load_test_is_binary((const char *)in->data, in->size) && input_want(in, MAX_TEXT_BYTES))
        return error_say(err, -EFBIG,
                         "%s holds 1 GiB of text or more; cut it to the recording's time",
                         in->name);
    if (in->damage && !in->failure)
        return error_say(err, -EINVAL, "%s is a damaged or cut-off gzip file", in->name);
    return in->failure;
}

int request_log_load(const char *path, const struct pause_index *pauses, struct request_log **out,
                     struct error *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_set(err, -errno, "cannot open %s", path);
    struct input *in = input_new(fd, path, err);
    int rc = in ? read_text(in, err) : out_of_memory(path, err);
    if (in && rc == 0)
        rc = request_log_parse(path, (const char *)in->data, in->size, pauses, out, err);
    input_free(in);
    close(fd);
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

void request_log_meet_stops(struct request_log *log, const struct pause_index *pauses,
                            const struct evidence *e)
{
    enum {
        PARTS_PER_REQUEST = 256
    };
    /* A safepoint is told only where it is sure that the request met it. */
    bool is_exact = e->pauses->count == 1 && !log->slack_ns;
    const struct pause_index *index = &e->pauses->indexes[0];
    for (size_t i = 0; i < log->requests.count; i++) {
        const struct logged_request *r = &log->requests.items[i];
        if (r->duration < log->p99_ns)
            continue;
        struct window w = { r->time, end_of(r->time, r->duration + log->slack_ns) };
        uint64_t ns[STOP_KIND_COUNT] = { 0 };
        struct part_range parts = safepoint_parts_within(index, w);
        for (int n = 0; is_exact && parts.next != parts.end && n < PARTS_PER_REQUEST;
             n++, parts.next++)
            ns[parts.next->kind] += safepoint_part_overlap(index, parts.next, w);
        ns[STOP_STALL] = min_u64(stops_stalled_within(e->stops, w),
                                 r->duration - r->pause_ns - ns[STOP_SYNC] - ns[STOP_OPERATION]);
        gc_overlap_add_stops(&log->gc, 1, r->pause_ns, ns);
    }
    log->gc.stalls_are_anyones = true;
    gc_overlap_judge(&log->gc, pauses, log->p99_ns);
}
