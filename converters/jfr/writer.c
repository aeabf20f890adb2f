/*
 * A chunk has its metadata and pools before its events, so that one that is cut off can be read up
 * to the cut. It repeats the totals since the recording began, and a reader keeps the last.
 */
#include "converters/jfr/pool_writer.h"
#include "converters/output.h"
#include "profile/spans.h"

#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <zlib.h>

enum {
    /* A chunk ends when it has this much, so that readers need little memory. */
    CHUNK_EVENT_BYTES = 32 << 20,
    CHUNK_LISTED_FRAMES = 16 << 20,
};

/* How much of each of the profile's lists has been written. */
struct progress {
    size_t events[MAX_TRACKS];
    size_t pauses, spans, unmounts;
};

struct jfr_writer {
    FILE *file;
    uint64_t chunks, pause_ids;
    uint64_t origin;      /* the time of tick 0 */
    uint64_t chunk_start; /* the end of the chunk before */
    struct progress done;
    ARRAY_OF(struct thread) threads; /* as last written */
};

struct chunk {
    struct jfr_writer *w;
    struct profile *p;
    struct buffer events;
    struct pool_writer pools;
    uint64_t now; /* in ticks */
    size_t totals_bytes;
};

/* Appends an event whose fields are numbers, but for a last one of text if that is not NULL. */
#define PUT_EVENT(chunk, type, text, ...)                                                          \
    do {                                                                                           \
        size_t start_ = begin_event(&(chunk)->events, type);                                       \
        PUT_VALUES(&(chunk)->events, __VA_ARGS__);                                                 \
        finish_event(chunk, start_, text);                                                         \
    } while (0)

static void finish_event(struct chunk *c, size_t start, const char *text)
{
    if (text)
        put_string(&c->events, text);
    end_event(&c->events, start);
}

static uint64_t ticks(const struct chunk *c, uint64_t time)
{
    return time - c->w->origin;
}

static bool is_full(const struct chunk *c)
{
    return c->events.bytes.count - c->totals_bytes >= CHUNK_EVENT_BYTES ||
           c->pools.listed_frames >= CHUNK_LISTED_FRAMES;
}

static void put_recording(struct chunk *c, struct buffer *b, bool last)
{
    const struct profile *p = c->p;
    size_t start = begin_event(b, T_RECORDING);
    PUT_VALUES(b, ticks(c, p->start), p->end - min_u64(p->start, p->end), FORMAT_VERSION,
               c->w->chunks, last, p->partial, p->out_of_memory, p->pid, p->spans->lost);
    const string_id texts[] = { p->command, p->jvm, p->collector, p->walker };
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        put_string(b, profile_text(p, texts[i]));
    end_event(b, start);
}

static void put_accounting(struct chunk *c, const struct track *track)
{
    const struct accounting *a = &track->accounting;
    uint64_t key = track_key(c->p, track);
    size_t start = begin_event(&c->events, T_TRACK);
    PUT_VALUES(&c->events, c->now, key, track->interval, a->known, a->incomplete, a->coarse,
               a->compared, a->disagreed, a->process_cpu_ns, a->raised_interval, a->busy_interval);
    put_string(&c->events, track_kind_name(track->kind));
    finish_event(c, start, profile_text(c->p, track->engine));
    for (size_t i = 0; i < LOSS_COUNT; i++)
        if (a->lost[i])
            PUT_EVENT(c, T_LOSS, loss_name(i), c->now, key, a->lost[i]);
    for (size_t i = 0; i < WALK_ERROR_COUNT; i++)
        if (a->walk_errors[i].seen || a->walk_errors[i].recovered)
            PUT_EVENT(c, T_WALK_ERROR, walk_error_name(i), c->now, key, a->walk_errors[i].seen,
                      a->walk_errors[i].recovered);
}

static bool same_thread(const struct thread *a, const struct thread *b)
{
    return a->name == b->name && a->tid == b->tid && a->java_id == b->java_id &&
           a->is_java == b->is_java && a->has_totals == b->has_totals && a->cpu_ns == b->cpu_ns &&
           a->blocked_ns == b->blocked_ns && a->runqueue_ns == b->runqueue_ns;
}

/* Those that are new or have changed, in the profile's order, which a reader then keeps. */
static void put_threads(struct chunk *c)
{
    struct jfr_writer *w = c->w;
    if (!ARRAY_RESERVE(w->threads, c->p->threads.count)) {
        c->events.failed = true;
        return;
    }
    for (thread_id i = 1; i < c->p->threads.count; i++) {
        const struct thread *t = &c->p->threads.items[i];
        if (i < w->threads.count && same_thread(t, &w->threads.items[i]))
            continue;
        w->threads.items[i] = *t;
        use_thread(&c->pools, i);
        PUT_EVENT(c, T_THREAD_TOTALS, NULL, c->now, i, t->has_totals, t->cpu_ns, t->blocked_ns,
                  t->runqueue_ns);
    }
    w->threads.count = c->p->threads.count;
}

/* The buckets are text, "LEAST_NS:CALLS ...", because `jfr print` fails on arrays of numbers. */
static void put_histogram(struct chunk *c, const struct span_method *m)
{
    struct buffer text = { 0 };
    for (uint32_t i = 0; i < HISTOGRAM_BUCKETS; i++) {
        char pair[48];
        if (m->buckets[i])
            put_bytes(&text, pair,
                      (size_t)snprintf(pair, sizeof pair, "%" PRIu64 ":%" PRIu64 " ",
                                       histogram_floor(i), m->buckets[i]));
    }
    put_bytes(&text, "", 1);
    c->events.failed |= text.failed;
    if (!text.failed)
        PUT_EVENT(c, T_SPAN_METHOD, (const char *)text.bytes.items, c->now,
                  use_symbol(&c->pools, m->name), m->count, m->total_ns, m->max_ns);
    free(text.bytes.items);
}

static void put_totals(struct chunk *c)
{
    const struct profile *p = c->p;
    for (size_t i = 0; i < p->track_count; i++)
        put_accounting(c, &p->tracks[i]);
    put_threads(c);
    if (p->safepoints.known)
        PUT_EVENT(c, T_SAFEPOINTS, NULL, c->now, p->safepoints.count, p->safepoints.sync_ns,
                  p->safepoints.other_ns);
    for (size_t i = 0; i < p->counters.count; i++)
        PUT_EVENT(c, T_COUNTER, profile_text(p, p->counters.items[i].name), c->now,
                  p->counters.items[i].value);
    for (size_t i = 0; i < p->warnings.count; i++)
        PUT_EVENT(c, T_WARNING, profile_text(p, p->warnings.items[i]), c->now);
    for (size_t i = 0; i < p->spans->methods.count; i++)
        put_histogram(c, &p->spans->methods.items[i]);
}

static void put_timeline(struct chunk *c)
{
    const struct profile *p = c->p;
    struct pool_writer *pools = &c->pools;
    struct progress *done = &c->w->done;
    for (; done->pauses < p->pauses.count && !is_full(c); done->pauses++) {
        const struct gc_pause *pause = &p->pauses.items[done->pauses];
        PUT_EVENT(c, T_GC_PAUSE, profile_text(p, pause->cause), ticks(c, pause->time),
                  pause->duration, 0, c->w->pause_ids++);
    }
    for (; done->spans < p->spans->kept.count && !is_full(c); done->spans++) {
        const struct span *s = &p->spans->kept.items[done->spans];
        PUT_EVENT(c, T_SPAN, NULL, ticks(c, s->time), s->duration, use_thread(pools, s->thread),
                  use_symbol(pools, p->spans->methods.items[s->method].name), s->virtual_thread,
                  s->weight);
    }
    for (; done->unmounts < p->spans->unmounts.count && !is_full(c); done->unmounts++) {
        const struct unmount *u = &p->spans->unmounts.items[done->unmounts];
        PUT_EVENT(c, T_UNMOUNT, NULL, ticks(c, u->time), u->duration, use_thread(pools, u->left),
                  use_stack(pools, u->stack), u->virtual_thread, use_thread(pools, u->resumed));
    }
}

/* The name of the stack's leaf if that is a class and no more, else 0. */
static string_id leaf_class(const struct profile *p, stack_id stack)
{
    const struct frame *leaf = stack_leaf(p, stack);
    bool bare = !leaf->owner && !leaf->signature && !leaf->line;
    return leaf->type == FRAME_CLASS && bare ? leaf->name : 0;
}

/* The JDK's type where that loses nothing, else one of ours. */
static enum type_id type_for(const struct profile *p, const struct track *track,
                             const struct event *e)
{
    if (track->kind == EVENT_OFFCPU)
        return T_OFFCPU_WAIT;
    if (e->waker || e->waker_stack || !e->weight)
        return T_SAMPLE;
    if (track->kind == EVENT_WALL)
        return T_WALL_SAMPLE;
    if (track->kind == EVENT_CPU && !e->duration && track == profile_find_track(p, EVENT_CPU))
        return T_EXECUTION_SAMPLE;
    if (track->kind == EVENT_ALLOC && !e->duration && leaf_class(p, e->stack))
        return T_ALLOCATION_SAMPLE;
    return track->kind == EVENT_LOCK && leaf_class(p, e->stack) ? T_MONITOR_ENTER : T_SAMPLE;
}

/* Says what the JDK's events that follow stand for. Weight 0 leaves them their own. */
static void put_weighting(struct chunk *c, const struct track *track, const struct event *e,
                          uint64_t own_weight, struct event *current)
{
    uint64_t weight = e->weight == own_weight ? 0 : e->weight;
    if (weight == current->weight && e->count == current->count && e->activity == current->activity)
        return;
    *current = (struct event){ .weight = weight, .count = e->count, .activity = e->activity };
    PUT_EVENT(c, T_WEIGHTING, NULL, ticks(c, e->time), track_key(c->p, track), weight, e->count,
              activity_key(e->activity));
}

static void put_sample(struct chunk *c, const struct track *track, const struct event *e,
                       struct event *weighting)
{
    struct pool_writer *pools = &c->pools;
    enum type_id type = type_for(c->p, track, e);
    uint64_t time = ticks(c, e->time);
    uint64_t thread = use_thread(pools, e->thread);
    stack_id callers = stack_parent(c->p, e->stack);
    if (type == T_EXECUTION_SAMPLE) {
        put_weighting(c, track, e, 0, weighting);
        PUT_EVENT(c, type, NULL, time, thread, use_stack(pools, e->stack), STATE_RUNNABLE_KEY);
    } else if (type == T_ALLOCATION_SAMPLE) {
        put_weighting(c, track, e, e->weight, weighting);
        PUT_EVENT(c, type, NULL, time, thread, use_stack(pools, callers),
                  use_class(pools, leaf_class(c->p, e->stack)), e->weight);
    } else if (type == T_MONITOR_ENTER) {
        put_weighting(c, track, e, e->duration, weighting);
        PUT_EVENT(c, type, NULL, time, e->duration, thread, use_stack(pools, callers),
                  use_class(pools, leaf_class(c->p, e->stack)), 0, 0);
    } else {
        size_t start = begin_event(&c->events, type);
        PUT_VALUES(&c->events, time, e->duration, thread, use_stack(pools, e->stack),
                   track_key(c->p, track), e->weight, e->count, activity_key(e->activity));
        if (type != T_WALL_SAMPLE)
            PUT_VALUES(&c->events, use_thread(pools, e->waker), use_stack(pools, e->waker_stack));
        end_event(&c->events, start);
    }
}

static void put_samples(struct chunk *c)
{
    for (size_t i = 0; i < c->p->track_count; i++) {
        const struct track *track = &c->p->tracks[i];
        struct event weighting = { .activity = ACTIVITY_COUNT };
        for (size_t *done = &c->w->done.events[i]; *done < track->events.count && !is_full(c);
             ++*done)
            put_sample(c, track, &track->events.items[*done], &weighting);
    }
}

static void set_u64(struct buffer *b, size_t offset, uint64_t value)
{
    value = htobe64(value);
    memcpy(b->bytes.items + offset, &value, sizeof value);
}

static void assemble(struct chunk *c, struct buffer *b, bool last)
{
    uint8_t header[HEADER_BYTES] = JFR_MAGIC;
    header[HEADER_MAJOR + 1] = JFR_MAJOR;
    header[HEADER_FLAGS] = FLAG_VARINTS | (last ? FLAG_FINAL : 0);
    put_bytes(b, header, sizeof header);
    put_metadata(b);
    put_recording(c, b, last);
    size_t pools = b->bytes.count;
    put_pools(b, &c->pools);
    put_bytes(b, c->events.bytes.items, c->events.bytes.count);
    b->failed |= c->events.failed;
    if (b->failed)
        return;
    set_u64(b, HEADER_START_NS, c->w->chunk_start);
    set_u64(b, HEADER_DURATION_NS, c->now - ticks(c, c->w->chunk_start));
    set_u64(b, HEADER_START_TICKS, ticks(c, c->w->chunk_start));
    set_u64(b, HEADER_TICKS_PER_S, NS_PER_S);

    size_t checked = b->bytes.count - CHECKED_FROM;
    uint64_t checksum = crc32_z(0, b->bytes.items + CHECKED_FROM, checked);
    size_t start = begin_event(b, T_CHECKSUM);
    PUT_VALUES(b, c->now, checked, checksum);
    end_event(b, start);

    set_u64(b, HEADER_SIZE, b->bytes.count);
    set_u64(b, HEADER_POOLS, pools);
    set_u64(b, HEADER_METADATA, HEADER_BYTES);
}

/* Returns 1 when the chunk filled up, so that another must follow; else 0 or -errno. */
static int write_chunk(struct jfr_writer *w, struct profile *p, bool last, struct error *err)
{
    if (!w->chunks)
        w->origin = w->chunk_start = p->start;
    uint64_t end = max_u64(p->end, w->chunk_start);
    struct chunk c = { .w = w, .p = p, .pools = { .profile = p }, .now = end - w->origin };
    put_totals(&c);
    c.totals_bytes = c.events.bytes.count;
    put_timeline(&c);
    put_samples(&c);

    struct buffer whole = { 0 };
    int rc = is_full(&c);
    assemble(&c, &whole, last && !rc);
    if (whole.failed)
        rc = error_set(err, -ENOMEM, "cannot write the recording");
    else if (fwrite(whole.bytes.items, whole.bytes.count, 1, w->file) != 1 || fflush(w->file) != 0)
        rc = error_set(err, errno ? -errno : -EIO, "cannot write the recording");
    w->chunks++;
    w->chunk_start = end;
    free(c.events.bytes.items);
    free(whole.bytes.items);
    return rc;
}

int jfr_writer_chunk(struct jfr_writer *w, struct profile *p, bool last, bool forget,
                     struct error *err)
{
    int rc;
    while ((rc = write_chunk(w, p, last, err)) > 0)
        continue;
    if (rc == 0 && forget) {
        for (size_t i = 0; i < p->track_count; i++)
            p->tracks[i].events.count = 0;
        p->pauses.count = p->spans->kept.count = p->spans->unmounts.count = 0;
        w->done = (struct progress){ 0 };
    }
    return rc;
}

int jfr_writer_new(FILE *file, struct jfr_writer **out, struct error *err)
{
    *out = calloc(1, sizeof **out);
    if (!*out)
        return error_set(err, -ENOMEM, "cannot write the recording");
    (*out)->file = file;
    return 0;
}

void jfr_writer_free(struct jfr_writer *w)
{
    if (w)
        free(w->threads.items);
    free(w);
}
