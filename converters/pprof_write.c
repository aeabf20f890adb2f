/*
 * pprof: a gzipped protocol buffer. Messages that follow one another read as one, so each sample
 * and location is packed as a Profile of its own, and the whole is never in memory.
 */
#include "converters/accounting.h"
#include "converters/text_clean.h"
#include "converters/writers.h"

#include <errno.h>
#include <pprof.pb-c.h>
#include <zlib.h>

enum {
    MAPPING_ID = 1,
    GZIP_WINDOW_BITS = 16 + MAX_WBITS,
    ZLIB_MEMORY_LEVEL = 8,
};

/* The events of one stack, thread and activity. */
struct sample {
    stack_id stack;
    thread_id thread;
    uint8_t activity;
    uint64_t count, weight;
};

struct writer {
    const struct view *v;
    const struct track *track;
    FILE *out;
    z_stream zlib;
    bool failed;
    ARRAY_OF(uint8_t) packed;
    ARRAY_OF(struct sample) samples;
    ARRAY_OF(uint64_t) path;
    uint64_t *frame_locations;
    /* Each numbers what it holds as the file does. */
    struct key_set strings, functions, locations;
};

static void compress_bytes(struct writer *w, uint8_t *bytes, size_t count, int flush)
{
    uint8_t block[16384];
    w->zlib.next_in = bytes;
    w->zlib.avail_in = (uInt)count;
    do {
        w->zlib.next_out = block;
        w->zlib.avail_out = sizeof block;
        deflate(&w->zlib, flush);
        fwrite(block, 1, sizeof block - w->zlib.avail_out, w->out);
    } while (!w->zlib.avail_out);
}

static void put_part(struct writer *w, const Pprof__Profile *part)
{
    w->failed |= !ARRAY_RESERVE(w->packed, pprof__profile__get_packed_size(part) + 1);
    if (!w->failed)
        compress_bytes(w, w->packed.items, pprof__profile__pack(part, w->packed.items), Z_NO_FLUSH);
}

static uint32_t number_in(struct writer *w, struct key_set *set, uint64_t key)
{
    uint32_t number = key_set_add(set, key);
    w->failed |= !number;
    return number;
}

static int64_t word(struct writer *w, const char *text)
{
    return *text ? number_in(w, &w->strings, text_clean(w->v->profile, text)) : 0;
}

static uint64_t location(struct writer *w, string_id name, uint32_t line)
{
    return number_in(w, &w->locations, key_pair(number_in(w, &w->functions, name), line));
}

static void add_up_samples(struct writer *w)
{
    struct key_set states = { 0 };
    struct key_set keys = { 0 };
    for (size_t i = 0; i < w->track->events.count && !w->failed; i++) {
        struct event e;
        if (!view_event(w->v, w->track, &w->track->events.items[i], &e))
            continue;
        uint32_t state = number_in(w, &states, key_pair(e.thread, e.activity));
        uint32_t number = number_in(w, &keys, key_pair(state, e.stack));
        if (number > w->samples.count)
            w->failed |=
                !ARRAY_PUSH(w->samples, (struct sample){ e.stack, e.thread, e.activity, 0, 0 });
        if (!w->failed) {
            w->samples.items[number - 1].count += e.count;
            w->samples.items[number - 1].weight += e.weight;
        }
    }
    key_set_release(&states);
    key_set_release(&keys);
}

static void trace_path(struct writer *w, const struct sample *s)
{
    const struct profile *p = w->v->profile;
    stack_id stack = s->stack;
    w->path.count = 0;
    do {
        frame_id frame = p->stacks.items[stack].frame;
        uint64_t *known = &w->frame_locations[frame];
        if (!*known)
            *known = location(w, view_frame_name(w->v, frame), p->frames.items[frame].line);
        w->failed |= !ARRAY_PUSH(w->path, *known);
    } while ((stack = p->stacks.items[stack].parent));
    if (w->v->options->threads && s->thread)
        w->failed |= !ARRAY_PUSH(w->path, location(w, view_thread_name(w->v, s->thread), 0));
    for (size_t i = 0; w->v->options->reverse && i < w->path.count / 2; i++) {
        uint64_t leaf = w->path.items[i];
        w->path.items[i] = w->path.items[w->path.count - 1 - i];
        w->path.items[w->path.count - 1 - i] = leaf;
    }
}

/* Collapsed stacks have one number; everything else has samples, and their weight. */
static size_t value_count(const struct writer *w)
{
    return track_unit(w->track) == UNIT_SAMPLES ? 1 : 2;
}

static void put_sample(struct writer *w, const struct sample *s)
{
    const struct profile *p = w->v->profile;
    const struct thread *thread = &p->threads.items[s->thread];
    bool has_activity = w->track->kind == TRACK_WALL || w->track->kind == TRACK_OFFCPU;
    char tid[16] = "";
    if (thread->tid)
        (void)snprintf(tid, sizeof tid, "%u", thread->tid);
    const char *const texts[][2] = {
        { "thread", profile_text(p, thread->name) },
        { "tid", tid },
        { "activity", has_activity ? activity_name(s->activity) : "" },
    };
    Pprof__Label labels[ARRAY_SIZE(texts)];
    Pprof__Label *label_list[ARRAY_SIZE(texts)];
    Pprof__Sample sample = PPROF__SAMPLE__INIT;
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
        if (!*texts[i][1])
            continue;
        pprof__label__init(&labels[i]);
        labels[i].key = word(w, texts[i][0]);
        labels[i].str = word(w, texts[i][1]);
        label_list[sample.n_label++] = &labels[i];
    }
    int64_t values[] = { (int64_t)s->count, (int64_t)s->weight };
    trace_path(w, s);
    sample.label = label_list;
    sample.n_value = value_count(w);
    sample.value = values + ARRAY_SIZE(values) - sample.n_value;
    sample.n_location_id = w->path.count;
    sample.location_id = w->path.items;

    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.n_sample = 1;
    part.sample = &(Pprof__Sample *){ &sample };
    put_part(w, &part);
}

static void put_location(struct writer *w, uint32_t id)
{
    Pprof__Line line = PPROF__LINE__INIT;
    line.function_id = w->locations.keys[id] >> 32;
    line.line = (uint32_t)w->locations.keys[id];
    Pprof__Location place = PPROF__LOCATION__INIT;
    place.id = id;
    place.mapping_id = MAPPING_ID;
    place.n_line = 1;
    place.line = &(Pprof__Line *){ &line };
    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.n_location = 1;
    part.location = &(Pprof__Location *){ &place };
    put_part(w, &part);
}

static void put_function(struct writer *w, uint32_t id)
{
    Pprof__Function function = PPROF__FUNCTION__INIT;
    function.id = id;
    function.name = number_in(w, &w->strings, w->functions.keys[id]);
    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.n_function = 1;
    part.function = &(Pprof__Function *){ &function };
    put_part(w, &part);
}

static void put_text(struct writer *w, const char *text)
{
    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.n_string_table = 1;
    part.string_table = &(char *){ (char *)text };
    put_part(w, &part);
}

static void put_comment(void *context, const char *sentence, bool warning)
{
    (void)warning;
    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.n_comment = 1;
    part.comment = &(int64_t){ word(context, sentence) };
    put_part(context, &part);
}

static void put_heading(struct writer *w)
{
    static const char *const units[] = { [UNIT_SAMPLES] = "count",
                                         [UNIT_NS] = "nanoseconds",
                                         [UNIT_BYTES] = "bytes",
                                         [UNIT_EVENTS] = "count" };
    struct profile *p = w->v->profile;
    const struct track *track = w->track;
    Pprof__ValueType samples = PPROF__VALUE_TYPE__INIT;
    samples.type = word(w, "samples");
    samples.unit = word(w, "count");
    Pprof__ValueType weight = PPROF__VALUE_TYPE__INIT;
    weight.type = word(w, track->kind == TRACK_ALLOC  ? "alloc_space"
                          : track->kind == TRACK_LIVE ? "inuse_space"
                                                      : profile_text(p, track->name));
    weight.unit = word(w, units[track_unit(track)]);
    Pprof__ValueType *types[] = { &samples, &weight };
    Pprof__Mapping mapping = PPROF__MAPPING__INIT;
    mapping.id = MAPPING_ID;
    mapping.filename = word(w, profile_text(p, p->command));
    mapping.has_functions = true;

    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.n_sample_type = value_count(w);
    part.sample_type = types + ARRAY_SIZE(types) - part.n_sample_type;
    part.default_sample_type = weight.type;
    part.period_type = &weight;
    part.period = (int64_t)track->interval;
    part.time_nanos = (int64_t)w->v->from;
    part.duration_nanos = (int64_t)(w->v->to - w->v->from);
    part.n_mapping = 1;
    part.mapping = &(Pprof__Mapping *){ &mapping };
    put_part(w, &part);
    if (w->v->options->title)
        put_comment(w, w->v->options->title, false);
    accounting_describe(p, track, put_comment, w);
    accounting_warnings(p, put_comment, w);
}

int pprof_write(const struct view *v, FILE *out, struct error *err)
{
    if (!v->track_count)
        return error_say(err, -ENODATA, "the profile has no samples to write as pprof");
    struct writer w = { .v = v, .track = v->tracks[0], .out = out };
    if (deflateInit2(&w.zlib, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, ZLIB_MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        return error_set(err, -ENOMEM, "cannot write the report");
    w.frame_locations = calloc(v->profile->frames.count, sizeof *w.frame_locations);
    w.failed = !w.frame_locations;
    put_heading(&w);
    add_up_samples(&w);
    for (size_t i = 0; i < w.samples.count && !w.failed; i++)
        put_sample(&w, &w.samples.items[i]);
    for (uint32_t id = 1; id <= w.locations.table.count; id++)
        put_location(&w, id);
    for (uint32_t id = 1; id <= w.functions.table.count; id++)
        put_function(&w, id);
    put_text(&w, "");
    for (uint32_t id = 1; id <= w.strings.table.count; id++)
        put_text(&w, profile_text(v->profile, (string_id)w.strings.keys[id]));
    compress_bytes(&w, NULL, 0, Z_FINISH);

    deflateEnd(&w.zlib);
    free(w.packed.items);
    free(w.samples.items);
    free(w.path.items);
    free(w.frame_locations);
    key_set_release(&w.strings);
    key_set_release(&w.functions);
    key_set_release(&w.locations);
    return w.failed ? error_set(err, -ENOMEM, "cannot write the report") : 0;
}
