/* Finds a file's chunks and their events, and keeps what is intact of a damaged one. */
#include "converters/jfr/reader.h"

#include "converters/jfr/schema.h"
#include "profile/huge_pages.h"
#include "profile/merge.h"
#include "profile/spans.h"

#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum {
    STEPS_PER_BYTE = 64,
    DAMAGE_WARNINGS = 10,
    BATCH_EVENTS = 32, /* are decoded before the first of them is handled */
};

static const uint8_t CHUNK_START[] = { 'F', 'L', 'R', 0, 0, JFR_MAJOR };

void reader_refuse(struct jfr_reader *r, const char *format, ...)
{
    char text[256];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(text, sizeof text, format, args);
    va_end(args);
    if (!r->failure)
        r->failure = error_say(r->err, -EINVAL, "%s %s", r->in->name, text);
}

void reader_add_event(struct jfr_reader *r, struct track *track, const struct event *event)
{
    if (!track) {
        r->orphans++;
    } else if (track->events.count == LIMIT_EVENTS) {
        reader_refuse(r, "has more events than the limit of %d", LIMIT_EVENTS);
    } else {
        bool grows = track->events.count == track->events.capacity;
        profile_add_event(r->p, track, event);
        if (grows)
            prefer_huge_pages(track->events.items);
    }
}

static void finish_recording(struct jfr_reader *r)
{
    struct jfr_recording *recording = &r->recording;
    if (recording->own)
        finish_own_recording(r);
    else
        finish_other_recording(r);
    if (r->p->out_of_memory && !r->failure)
        r->failure = error_set(r->err, -ENOMEM, "cannot read %s", r->in->name);
    if (r->p != r->whole) {
        r->budget -= (int64_t)r->whole->threads.count;
        if (!r->failure)
            r->failure = profile_merge_all(r->whole, r->p, r->err);
        profile_free(r->p);
        r->p = r->whole;
    }
    key_set_release(&recording->threads);
    key_set_release(&recording->collections);
    free(recording->causes.items);
    free(recording->pause_collections.items);
    *recording = (struct jfr_recording){ 0 };
}

void reader_next_recording(struct jfr_reader *r)
{
    finish_recording(r);
    struct profile *next = profile_new();
    if (next)
        r->p = next;
    else
        r->failure = error_set(r->err, -ENOMEM, "cannot read %s", r->in->name);
}

static uint64_t header_u64(const uint8_t *header, size_t offset)
{
    uint64_t value;
    memcpy(&value, header + offset, sizeof value);
    return be64toh(value);
}

/* The offset after the event at `offset`, or 0 if there is no whole event. */
static inline size_t open_event(const struct jfr_chunk *chunk, size_t offset, uint64_t *type,
                                struct cursor *body)
{
    *body = (struct cursor){ chunk->data + offset, chunk->data + chunk->size, false };
    uint64_t size = get_varint(body);
    *type = get_varint(body);
    if (body->bad || size > chunk->size - offset || body->at > chunk->data + offset + size)
        return 0;
    body->end = chunk->data + offset + size;
    return offset + size;
}

static void note_damage(struct jfr_chunk *chunk, size_t offset)
{
    chunk->damage = chunk->damage ? min_u64(chunk->damage, offset) : offset;
}

/* Steps over the events, and returns where they end. *metadata is the last such event's offset. */
static size_t scan_events(const struct jfr_chunk *chunk, size_t *metadata)
{
    size_t offset = HEADER_BYTES;
    for (size_t next; offset < chunk->size; offset = next) {
        uint64_t type;
        struct cursor body;
        next = open_event(chunk, offset, &type, &body);
        if (!next || (next - offset > sizeof CHUNK_START &&
                      memcmp(chunk->data + offset, CHUNK_START, sizeof CHUNK_START) == 0))
            break;
        if (type == EVENT_METADATA)
            *metadata = offset;
    }
    return offset;
}

static bool load_metadata(struct jfr_reader *r, uint64_t offset)
{
    struct jfr_chunk *chunk = &r->chunk;
    uint64_t type;
    struct cursor body;
    metadata_release(&chunk->metadata);
    if (offset < HEADER_BYTES || offset >= chunk->size ||
        !open_event(chunk, offset, &type, &body) || type != EVENT_METADATA)
        return false;
    r->budget -= (int64_t)cursor_left(&body);
    bool ok = metadata_parse(&chunk->metadata, body);
    r->p->out_of_memory |= chunk->metadata.out_of_memory;
    return ok;
}

static void choose_handlers(struct jfr_reader *r)
{
    struct jfr_chunk *chunk = &r->chunk;
    chunk->strings = metadata_type_named(&chunk->metadata, "java.lang.String");
    chunk->own = metadata_type_named(&chunk->metadata, "everytick.Recording") != NULL;
    if (r->recording.begun && r->recording.own != chunk->own)
        reader_next_recording(r);
    for (const struct handler *h = chunk->own ? OWN_HANDLERS : OTHER_HANDLERS; h->type; h++) {
        struct jfr_type *type = metadata_type_named(&chunk->metadata, h->type);
        if (type)
            type->handler = h;
    }
    r->recording.begun = true;
    r->recording.own = chunk->own;
    r->recording.async_profiler = metadata_type_named(&chunk->metadata, "profiler.Log") != NULL;
    r->recording.cpu = NULL;
}

/* Pools beyond damage are reached from the header, each leading to the one before. */
static void index_later_pools(struct jfr_reader *r, size_t events_end)
{
    const struct jfr_chunk *chunk = &r->chunk;
    uint64_t offset = header_u64(chunk->data, HEADER_POOLS);
    for (uint64_t before = chunk->size; offset >= events_end && offset < before;) {
        uint64_t type;
        struct cursor body;
        if (!open_event(chunk, offset, &type, &body) || type != EVENT_POOLS ||
            !index_pools(r, body))
            return;
        r->budget--;
        get_varint(&body);
        get_varint(&body);
        before = offset;
        offset += get_varint(&body);
    }
}

enum pass {
    PASS_POOLS,
    PASS_EARLY,
    PASS_REST,
};

static void handle_events(struct jfr_reader *r, const struct record *events, size_t count)
{
    prefetch_constants(events, count, F_stackTrace);
    for (size_t i = 0; i < count && !r->failure && !r->p->out_of_memory; i++)
        events[i].type->handler->read(r, &events[i]);
}

/* Returns where it stopped: at `end`, or at an event that makes no sense. */
static size_t read_events(struct jfr_reader *r, size_t end, enum pass pass)
{
    struct jfr_chunk *chunk = &r->chunk;
    const struct jfr_type *type = NULL;
    struct record batch[BATCH_EVENTS];
    size_t batched = 0;
    size_t offset = HEADER_BYTES;
    for (size_t next; offset < end && !r->failure && !r->p->out_of_memory; offset = next) {
        uint64_t id;
        struct cursor body;
        next = open_event(chunk, offset, &id, &body);
        if (id == EVENT_POOLS && pass == PASS_POOLS && !index_pools(r, body))
            note_damage(chunk, offset);
        if (id == EVENT_POOLS || id == EVENT_METADATA)
            continue;
        if ((!type || type->id != id) && !(type = metadata_type(&chunk->metadata, id)))
            break;
        if (!type->handler || pass != (type->handler->early ? PASS_EARLY : PASS_REST))
            continue;
        get_record(r, &body, type, &batch[batched]);
        if (body.bad)
            break;
        if (++batched == BATCH_EVENTS) {
            handle_events(r, batch, batched);
            batched = 0;
        }
    }
    if (batched)
        handle_events(r, batch, batched);
    return offset;
}

static void report_damage(struct jfr_reader *r, const char *what, size_t offset)
{
    r->p->partial = true;
    if (!r->damaged++)
        error_say(&r->first_damage, 0, "%s at offset %" PRIu64, what, r->in->offset + offset);
    if (r->damaged <= DAMAGE_WARNINGS)
        profile_warn(r->p, "%s is %s at offset %" PRIu64 "; what is intact was read.%s",
                     r->in->name, what, r->in->offset + offset,
                     r->damaged == DAMAGE_WARNINGS ? " Further damage is not listed." : "");
}

static void extend_times(struct jfr_reader *r)
{
    struct profile *p = r->p;
    uint64_t start = r->chunk.start_ns;
    uint64_t duration = header_u64(r->chunk.data, HEADER_DURATION_NS) & INT64_MAX;
    p->start = p->end ? min_u64(p->start, start) : start;
    p->end = max_u64(p->end, start + duration);
}

/* Returns where the events that make sense end. */
static size_t read_contents(struct jfr_reader *r)
{
    struct jfr_chunk *chunk = &r->chunk;
    size_t metadata = 0;
    size_t end = scan_events(chunk, &metadata);
    r->budget -= (int64_t)end;
    if (!load_metadata(r, header_u64(chunk->data, HEADER_METADATA)) &&
        !load_metadata(r, metadata)) {
        note_damage(chunk, metadata ? metadata : end);
        return HEADER_BYTES;
    }
    choose_handlers(r);
    end = read_events(r, end, PASS_POOLS);
    index_later_pools(r, end);
    end = read_events(r, end, PASS_EARLY);
    end = read_events(r, end, PASS_REST);
    if (!chunk->own)
        extend_times(r);
    return end;
}

/* Reads the chunk at hand, and moves past it. False if it was damaged, and its end is unknown. */
static bool read_chunk(struct jfr_reader *r)
{
    struct input *in = r->in;
    uint64_t size = header_u64(in->data, HEADER_SIZE);
    /* The JDK gives a chunk no size until it first flushes it. */
    size = size < HEADER_BYTES ? LIMIT_CHUNK_BYTES : size;
    bool whole = input_want(in, min_u64(size, LIMIT_CHUNK_BYTES + 1ULL));
    if (whole && size > LIMIT_CHUNK_BYTES) {
        reader_refuse(r, "has a chunk larger than the limit of %d MiB", LIMIT_CHUNK_BYTES >> 20);
        return false;
    }
    struct jfr_chunk *chunk = &r->chunk;
    *chunk = (struct jfr_chunk){
        .data = in->data,
        .size = min_u64(size, in->size),
        .start_ns = header_u64(in->data, HEADER_START_NS) & INT64_MAX,
        .start_ticks = header_u64(in->data, HEADER_START_TICKS),
        .ticks_per_s = max_u64(header_u64(in->data, HEADER_TICKS_PER_S), 1),
    };
    uint64_t reach = max_u64(r->reach, in->offset + chunk->size);
    r->budget += STEPS_PER_BYTE * (int64_t)(reach - r->reach);
    r->reach = reach;
    r->checksum_failed = false;
    r->orphans = 0;
    r->format_version = 0;

    size_t end = read_contents(r);
    /* The version is believed only after the checksum, or one damaged bit would lose the file. */
    if (r->format_version > FORMAT_VERSION && !r->checksum_failed)
        reader_refuse(
            r, "is in format %" PRIu64 ", and this everytick reads up to %d; use a newer one",
            r->format_version, FORMAT_VERSION);
    else if (r->budget < 0)
        reader_refuse(r, "has types or constants that nest past the limit");
    else if (!whole)
        report_damage(r, "cut off", chunk->size);
    else if (end < chunk->size || chunk->damage)
        report_damage(r, "damaged", chunk->damage ? min_u64(chunk->damage, end) : end);
    else if (r->checksum_failed || r->orphans)
        report_damage(r, "damaged, so that values may be wrong, in the chunk", 0);
    else if (in->data[HEADER_STATE])
        report_damage(r, "unfinished", chunk->size);
    input_skip(in, end);
    metadata_release(&chunk->metadata);
    key_set_release(&chunk->frame_keys);
    free(chunk->frames.items);
    return whole && end == chunk->size;
}

static void skip_to_next_chunk(struct input *in)
{
    while (input_want(in, sizeof CHUNK_START)) {
        const uint8_t *found = memmem(in->data, in->size, CHUNK_START, sizeof CHUNK_START);
        input_skip(in, found ? (size_t)(found - in->data) : in->size - sizeof CHUNK_START + 1);
        if (found)
            return;
    }
    input_skip(in, in->size);
}

static void read_chunks(struct jfr_reader *r)
{
    struct input *in = r->in;
    while (!r->failure && !r->p->out_of_memory && input_want(in, 1)) {
        bool has_header = input_want(in, HEADER_BYTES);
        if (!has_header || memcmp(in->data, CHUNK_START, sizeof CHUNK_START) != 0) {
            report_damage(r, has_header ? "damaged" : "cut off", has_header ? 0 : in->size);
            input_skip(in, 1);
            skip_to_next_chunk(in);
        } else if (!read_chunk(r)) {
            skip_to_next_chunk(in);
        }
    }
}

int jfr_read(struct input *in, struct profile *p, struct error *err)
{
    if (input_want(in, HEADER_BYTES) && in->data[HEADER_MAJOR + 1] != JFR_MAJOR)
        return error_say(err, -ENOTSUP,
                         "%s is JFR version %u, and everytick reads version %d, which OpenJDK "
                         "8u262 and later write",
                         in->name, in->data[HEADER_MAJOR + 1], JFR_MAJOR);
    struct jfr_reader r = { .in = in, .p = p, .whole = p, .err = err };
    read_chunks(&r);
    finish_recording(&r);
    free(r.path.items);

    size_t events = p->pauses.count + p->spans->methods.count;
    for (size_t i = 0; i < p->track_count; i++)
        events += p->tracks[i].events.count;
    if (r.damaged && !events)
        reader_refuse(&r, "is %.200s, and no event can be read", r.first_damage.message);
    return r.failure;
}
