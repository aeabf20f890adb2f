#include "profile/merge.h"

#include "profile/id_table.h"
#include "profile/spans.h"
#include "profile/text_clean.h"

#include <errno.h>

struct merge {
    struct profile *into;
    const struct profile *from;
    const struct view *view;
    /* What each of the source's ids became. */
    frame_id *frames;
    stack_id *stacks;
    thread_id *threads;
    ARRAY_OF(stack_id) path;
};

static string_id copy_string(const struct merge *m, string_id id)
{
    return profile_string(m->into, profile_text(m->from, id));
}

static void keep_first(const struct merge *m, string_id *into, string_id from)
{
    if (!*into)
        *into = copy_string(m, from);
}

static frame_id copy_frame(const struct merge *m, frame_id id)
{
    if (!m->frames[id]) {
        struct frame frame = *frame_at(m->from, id);
        frame.owner = copy_string(m, frame.owner);
        frame.name = copy_string(m, frame.name);
        frame.signature = copy_string(m, frame.signature);
        m->frames[id] = profile_frame(m->into, frame);
    }
    return m->frames[id];
}

static stack_id copy_stack(struct merge *m, stack_id id)
{
    const struct stack *stacks = m->from->stacks.items;
    for (; id && !m->stacks[id]; id = stacks[id].parent)
        if (!ARRAY_PUSH(m->path, id))
            m->into->out_of_memory = true;
    stack_id copy = m->stacks[id];
    while (m->path.count) {
        id = m->path.items[--m->path.count];
        copy = m->stacks[id] = profile_stack(m->into, copy, copy_frame(m, stacks[id].frame));
    }
    return copy;
}

static uint64_t thread_key(const struct thread *thread)
{
    return hash_mix(hash_mix(0, key_pair(thread->tid, thread->name)), thread->java_id);
}

static void copy_threads(const struct merge *m)
{
    struct profile *p = m->into;
    struct key_set keys = { 0 };
    thread_id *earlier = calloc(p->threads.count + 1, sizeof *earlier);
    p->out_of_memory |= !earlier;
    for (thread_id i = 1; earlier && i < p->threads.count; i++)
        earlier[key_set_add(&keys, thread_key(&p->threads.items[i]))] = i;

    for (thread_id i = 1; earlier && i < m->from->threads.count; i++) {
        struct thread thread = m->from->threads.items[i];
        thread.name = copy_string(m, thread.name);
        uint32_t known = key_set_find(&keys, thread_key(&thread));
        if (known) {
            struct thread *same = &p->threads.items[m->threads[i] = earlier[known]];
            same->has_totals |= thread.has_totals;
            same->cpu_ns += thread.cpu_ns;
            same->blocked_ns += thread.blocked_ns;
            same->runqueue_ns += thread.runqueue_ns;
        } else if ((m->threads[i] = profile_add_thread(p, thread.tid, NULL))) {
            p->threads.items[m->threads[i]] = thread;
        }
    }
    free(earlier);
    key_set_release(&keys);
}

static void add_accounting(struct accounting *sum, const struct accounting *more)
{
    sum->known &= more->known;
    for (size_t i = 0; i < LOSS_COUNT; i++)
        sum->lost[i] += more->lost[i];
    for (size_t i = 0; i < WALK_ERROR_COUNT; i++) {
        sum->walk_errors[i].seen += more->walk_errors[i].seen;
        sum->walk_errors[i].recovered += more->walk_errors[i].recovered;
    }
    sum->incomplete += more->incomplete;
    sum->coarse += more->coarse;
    sum->compared += more->compared;
    sum->disagreed += more->disagreed;
    sum->process_cpu_ns += more->process_cpu_ns;
    if (sum->busy_interval || more->busy_interval)
        sum->busy_interval = max_u64(accounting_busy_interval(sum), accounting_busy_interval(more));
    sum->raised_interval = max_u64(sum->raised_interval, more->raised_interval);
}

static int copy_track(struct merge *m, const struct track *from, struct error *err)
{
    struct profile *p = m->into;
    size_t tracks = p->track_count;
    struct track *track = profile_track(p, from->kind, profile_text(m->from, from->name));
    if (!track || track->kind != from->kind)
        return error_say(err, -EINVAL, "cannot merge the event %s: %s",
                         text_of(m->view->profile, from->name),
                         track ? "the inputs count it in different units" : "there are too many");
    if (p->track_count > tracks) {
        track->interval = from->interval;
        track->accounting.known = true;
    } else if (track->interval != from->interval) {
        profile_warn(p,
                     "The inputs sampled %s at different intervals, so their samples are not of "
                     "equal weight. Use --total.",
                     profile_text(p, track->name));
    }
    keep_first(m, &track->engine, from->engine);
    add_accounting(&track->accounting, &from->accounting);

    if (view_is_filtered(m->view))
        track->accounting = (struct accounting){ 0 }; /* it was of the whole */
    else if (!ARRAY_RESERVE(track->events, track->events.count + from->events.count))
        p->out_of_memory = true;
    for (size_t i = 0; i < from->events.count; i++) {
        __builtin_prefetch(&m->stacks[stack_ahead(from->events.items, from->events.count, i)]);
        struct event event;
        if (!view_event(m->view, from, &from->events.items[i], &event))
            continue;
        event.thread = m->threads[event.thread];
        event.stack = copy_stack(m, event.stack);
        event.waker = m->threads[event.waker];
        event.waker_stack = copy_stack(m, event.waker_stack);
        profile_add_event(p, track, &event);
    }
    return 0;
}

static bool starts_in_window(const struct merge *m, uint64_t time)
{
    uint64_t instant = 0;
    return view_clip(m->view, &time, &instant);
}

static void add_span_totals(struct span_method *sum, const struct span_method *more)
{
    sum->count += more->count;
    sum->total_ns += more->total_ns;
    sum->max_ns = max_u64(sum->max_ns, more->max_ns);
    for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++)
        sum->buckets[i] += more->buckets[i];
}

/* Within a window, the histograms can only be estimated from the calls that were kept. */
static void add_kept_span(struct span_method *sum, const struct span *span)
{
    sum->count += span->weight;
    sum->total_ns += span->weight * span->duration;
    sum->max_ns = max_u64(sum->max_ns, span->duration);
    sum->buckets[histogram_bucket(span->duration)] += span->weight;
}

static void copy_spans(struct merge *m)
{
    const struct span_set *from = m->from->spans;
    struct span_set *into = m->into->spans;
    int *methods = calloc(from->methods.count + 1, sizeof *methods);
    m->into->out_of_memory |= !methods;
    for (size_t i = 0; methods && i < from->methods.count; i++) {
        methods[i] =
            profile_span_method(m->into, profile_text(m->from, from->methods.items[i].name));
        if (methods[i] >= 0 && !m->view->windowed)
            add_span_totals(&into->methods.items[methods[i]], &from->methods.items[i]);
    }
    for (size_t i = 0; methods && i < from->kept.count; i++) {
        struct span span = from->kept.items[i];
        if (methods[span.method] < 0 || !starts_in_window(m, span.time))
            continue;
        span.method = (uint32_t)methods[span.method];
        span.thread = m->threads[span.thread];
        if (profile_add_span(m->into, &span) && m->view->windowed)
            add_kept_span(&into->methods.items[span.method], &span);
    }
    for (size_t i = 0; i < from->unmounts.count; i++) {
        struct unmount unmount = from->unmounts.items[i];
        if (!view_clip(m->view, &unmount.time, &unmount.duration))
            continue;
        unmount.left = m->threads[unmount.left];
        unmount.resumed = m->threads[unmount.resumed];
        unmount.stack = copy_stack(m, unmount.stack);
        profile_add_unmount(m->into, &unmount);
    }
    into->lost += from->lost;
    free(methods);
}

static void copy_totals(const struct merge *m)
{
    struct profile *p = m->into;
    const struct profile *from = m->from;
    p->safepoints.known |= from->safepoints.known;
    p->safepoints.count += from->safepoints.count;
    p->safepoints.sync_ns += from->safepoints.sync_ns;
    p->safepoints.other_ns += from->safepoints.other_ns;
    for (size_t i = 0; i < from->counters.count; i++) {
        struct counter counter = from->counters.items[i];
        counter.name = copy_string(m, counter.name);
        for (size_t j = 0; j < p->counters.count; j++)
            if (p->counters.items[j].name == counter.name)
                counter.value += p->counters.items[j].value;
        profile_set_counter(p, profile_text(p, counter.name), counter.value);
    }
}

static void copy_recording(const struct merge *m)
{
    struct profile *p = m->into;
    const struct profile *from = m->from;
    p->pid = p->pid ? p->pid : from->pid;
    keep_first(m, &p->command, from->command);
    keep_first(m, &p->jvm, from->jvm);
    keep_first(m, &p->collector, from->collector);
    keep_first(m, &p->walker, from->walker);
    if (from->end) {
        p->start = p->end ? min_u64(p->start, m->view->from) : m->view->from;
        p->end = max_u64(p->end, m->view->to);
    }
    p->partial |= from->partial;
    for (size_t i = 0; i < from->warnings.count; i++)
        profile_warn(p, "%s", profile_text(from, from->warnings.items[i]));
    for (size_t i = 0; i < from->pauses.count; i++) {
        struct gc_pause pause = from->pauses.items[i];
        pause.cause = copy_string(m, pause.cause);
        if (view_clip(m->view, &pause.time, &pause.duration))
            profile_add_pause(p, pause);
    }
}

int profile_merge(struct profile *into, const struct view *from, struct error *err)
{
    struct merge m = { .into = into, .from = from->profile, .view = from };
    m.frames = calloc(m.from->frames.count, sizeof *m.frames);
    m.stacks = calloc(m.from->stacks.count, sizeof *m.stacks);
    m.threads = calloc(m.from->threads.count, sizeof *m.threads);
    bool was_short = into->out_of_memory || m.from->out_of_memory;
    into->out_of_memory = !m.frames || !m.stacks || !m.threads;
    int rc = 0;
    if (!into->out_of_memory) {
        copy_recording(&m);
        copy_totals(&m);
        copy_threads(&m);
        for (size_t i = 0; rc == 0 && i < from->track_count; i++)
            rc = copy_track(&m, from->tracks[i], err);
        copy_spans(&m);
    }
    if (into->out_of_memory)
        rc = error_set(err, -ENOMEM, "cannot copy the profile");
    into->out_of_memory |= was_short;
    free(m.frames);
    free(m.stacks);
    free(m.threads);
    free(m.path.items);
    return rc;
}

int profile_merge_all(struct profile *into, struct profile *from, struct error *err)
{
    static const struct options everything;
    struct view *view;
    int rc = view_new(from, &everything, &view, err);
    if (rc < 0)
        return rc;
    rc = profile_merge(into, view, err);
    view_free(view);
    return rc;
}
