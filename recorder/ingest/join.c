/* The join's life, and the agent's records. */
#include "recorder/ingest/state.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* How long an ended thread's last records, or a stack that was asked for, may take to come. */
#define STRAGGLE_NS (2 * NS_PER_S)

enum {
    MAX_AGENT_WARNINGS = 200,
    MAX_NAMED_RECORD = 4096
};

_Static_assert(STACK_ASGCT_FAULT == (int)WALK_FAULT && STACK_ASGCT_MISPLACED == (int)WALK_MISPLACED,
               "the stream and the profile number the walk errors alike");
_Static_assert((int)KERNEL_MAX_SOURCES == (int)MAX_EVENTS, "a source is an event");

static void add_source_track(struct join *join, size_t index)
{
    const struct planned_source *source = &join->setup.plan->sources[index];
    join->sources[index] =
        profile_recorded_track(join->profile, source->is_cpu ? EVENT_CPU : EVENT_PERF, source->name,
                               engine_name(source->engine), source->event.period);
    if (source->is_cpu)
        join->cpu = join->sources[index];
}

/* A format that holds one event takes the first, so tracks come in the order that was asked for. */
static void add_tracks(struct join *join)
{
    const struct plan *plan = join->setup.plan;
    struct profile *p = join->profile;
    size_t sources = 0;
    for (size_t i = 0; i < plan->order_count; i++) {
        if (plan->order[i] == EVENT_WALL)
            join->wall = profile_recorded_track(p, EVENT_WALL, "wall", "sampler", plan->wall_ns);
        else if (plan->order[i] == EVENT_OFFCPU)
            join->offcpu =
                profile_recorded_track(p, EVENT_OFFCPU, "offcpu", "bpf", plan->offcpu_ns);
        else if (plan->order[i] == EVENT_ALLOC)
            (void)profile_track(p, EVENT_ALLOC, "alloc");
        else if (plan->order[i] == EVENT_LOCK)
            (void)profile_track(p, EVENT_LOCK, "lock");
        else
            add_source_track(join, sources++);
    }
}

static void use_profile(struct join *join, struct profile *p)
{
    static const char *const walkers[] = { "auto", "asgct", "vm" };
    const struct stream_hello *hello = join->setup.hello;
    join->profile = p;
    join->profile_number++;
    wait_classifier_free(join->waits);
    join->waits = NULL;
    memset(join->idle_memo, 0, sizeof join->idle_memo);
    p->jvm = profile_string_n(p, hello->jvm, strnlen(hello->jvm, sizeof hello->jvm));
    p->collector =
        profile_string_n(p, hello->collector, strnlen(hello->collector, sizeof hello->collector));
    p->walker = profile_string(p, walkers[join->setup.config->walker]);
    add_tracks(join);
    for (size_t i = 0; i < join->setup.plan->note_count; i++)
        profile_warn(p, "%s", join->setup.plan->notes[i].message);
}

struct join *join_new(const struct join_setup *setup, struct profile *profile)
{
    struct join *join = calloc(1, sizeof *join);
    if (!join)
        return NULL;
    join->setup = *setup;
    join->end = UINT64_MAX;
    join->epoch_offset = clock_ns(CLOCK_REALTIME) - monotonic_ns();
    use_profile(join, profile);
    join->memo = calloc(STACK_MEMO_SIZE, sizeof *join->memo);
    join->code = code_map_new(setup->hello->java_version);
    join->probes = probe_reader_new(setup->config, join, profile);
    if (!join->memo || !join->code || !join->probes) {
        join_free(join);
        return NULL;
    }
    return join;
}

void join_free(struct join *join)
{
    if (!join)
        return;
    threads_purge(join, UINT64_MAX);
    probe_reader_free(join->probes);
    code_map_free(join->code);
    free(join->memo);
    wait_classifier_free(join->waits);
    free(join);
}

uint64_t join_time(const struct join *join, uint64_t monotonic)
{
    return monotonic - (uint64_t)join->setup.clock_offset_ns + join->epoch_offset;
}

void join_add(struct join *join, struct track *track, const struct event *event)
{
    if (profile_add_event(join->profile, track, event))
        join->samples += event->count;
}

static void take_own_stack(struct join *join, struct live_thread *thread,
                           const struct stream_stack *record, const struct taken_stack *taken)
{
    answer_questions(join, thread, taken);
    if (record->purpose == STACK_WALL_TIMER)
        wall_answer(join, thread, taken);
    if (record->purpose != STACK_CPU_TIMER || !join->cpu || taken->time < join->start ||
        taken->time > join->end)
        return;
    struct event tick = { .time = taken->time,
                          .weight = record->value * join->cpu->interval,
                          .count = record->value,
                          .thread = profile_thread(join, thread),
                          .stack = taken->stack,
                          .activity = ACTIVITY_RUNNING };
    account_stack(join->cpu, taken, tick.count);
    join_add(join, join->cpu, &tick);
}

static bool take_stack(struct join *join, const struct stream_stack *record, size_t size)
{
    if (size < sizeof *record || record->frame_count > (size - sizeof *record) / sizeof(uint64_t) ||
        !stack_is_in_bounds(join, record))
        return false;
    struct live_thread *thread = live_thread_of(join, record->tid);
    if (!thread)
        return true;
    struct taken_stack taken = stack_from_record(join, record);

    if (record->purpose == STACK_PROBE) {
        const uint64_t *body = record->frames + record->frame_count;
        struct probe_record probe = { .type = record->value,
                                      .body = body,
                                      .size = size - ((const char *)body - (const char *)record),
                                      .thread = profile_thread(join, thread),
                                      .stack = taken.stack,
                                      .incomplete = taken.flags & (STACK_BROKEN | STACK_TOO_DEEP) };
        return probe_reader_take(join->probes, &probe);
    }
    if (record->purpose == STACK_PARKED) {
        wall_change(join, thread, taken.time, &taken);
    } else if (record->purpose == STACK_SNAPSHOT) {
        note_place(join, &taken);
        thread->snapshot = taken;
    } else {
        take_own_stack(join, thread, record, &taken);
    }
    return true;
}

static void take_moment(struct join *join, uint32_t type, const struct stream_moment *moment)
{
    uint64_t time = join_time(join, moment->time);
    if (type == STREAM_READY) {
        /* The agent's word is taken only within reason. */
        uint64_t now = monotonic_ns() + join->epoch_offset;
        if (!join->start)
            join->start = join->profile->start =
                time <= now && now - time < 60 * NS_PER_S ? time : now;
        return;
    }
    struct live_thread *thread = live_thread_of(join, moment->tid);
    if (thread && type == STREAM_RUNNING)
        wall_change(join, thread, time, NULL);
    else if (thread)
        thread_end(join, thread, time);
}

static void take_pause(struct join *join, const struct stream_gc_pause *record, size_t cause_size)
{
    struct gc_pause pause = { .time = join_time(join, record->time), .duration = record->duration };
    join->pauses[join->pause_count++ % RECENT_PAUSES] = pause;
    if (!join->start)
        return;
    join->pause_ns += pause.time >= join->start ? pause.duration : 0;
    /* One that began before the recording, or outlasts it, counts for its part. */
    uint64_t from = max_u64(pause.time, join->start);
    uint64_t to = min_u64(pause.time + pause.duration, join->end);
    if (from > to)
        return;
    pause = (struct gc_pause){ .time = from, .duration = to - from };
    pause.cause = cause_size ? profile_string_n(join->profile, record->cause,
                                                strnlen(record->cause, cause_size))
                             : profile_string(join->profile, "unknown");
    (void)profile_add_pause(join->profile, pause);
}

static void take_totals(struct join *join, const struct stream_totals *totals)
{
    uint64_t time = join_time(join, totals->time);
    join->last_drop = totals->last_drop ? join_time(join, totals->last_drop) : 0;
    /* The first from after the end is the one that was asked for then. */
    if (join_time(join, join->totals.time) <= join->end || join->totals.time == 0) {
        join->totals = *totals;
        join->pause_ns_in_totals = join->pause_ns;
    }
    if (time > join->next_purge) {
        threads_purge(join, time - STRAGGLE_NS);
        join->next_purge = time + STRAGGLE_NS;
    }
}

static bool take_code(struct join *join, int rc)
{
    join->profile->out_of_memory |= rc == -ENOMEM;
    return rc != -EINVAL;
}

bool join_take_record(struct join *join, uint32_t type, const void *body, size_t size)
{
    switch (type) {
    case STREAM_STACK:
        return take_stack(join, body, size);
    case STREAM_METHOD:
        return take_code(join, code_map_add_method(join->code, body, size));
    case STREAM_SITE:
        return take_code(join, code_map_add_site(join->code, body, size));
    case STREAM_STUB:
        return take_code(join, code_map_add_stub(join->code, body, size));
    case STREAM_FORGET:
        code_map_forget(join->code);
        return true;
    case STREAM_WARNING:
        if (join->profile->warnings.count < MAX_AGENT_WARNINGS)
            profile_warn(join->profile, "%.*s", (int)min_u64(size, sizeof(struct error)),
                         (const char *)body);
        return true;
    case STREAM_THREAD:
        if (size < sizeof(struct stream_thread) || size > MAX_NAMED_RECORD)
            return false;
        thread_describe(join, body, size - sizeof(struct stream_thread));
        return true;
    case STREAM_READY:
    case STREAM_RUNNING:
    case STREAM_THREAD_END:
        if (size == sizeof(struct stream_moment))
            take_moment(join, type, body);
        return size == sizeof(struct stream_moment);
    case STREAM_GC_PAUSE:
        if (size < sizeof(struct stream_gc_pause) || size > MAX_NAMED_RECORD)
            return false;
        take_pause(join, body, size - sizeof(struct stream_gc_pause));
        return true;
    case STREAM_TOTALS:
        if (size == sizeof(struct stream_totals))
            take_totals(join, body);
        return size == sizeof(struct stream_totals);
    default:
        return type >= STREAM_FIRST_PROBE &&
               probe_reader_take(join->probes, &(struct probe_record){
                                                   .type = type, .body = body, .size = size });
    }
}

void join_libraries_changed(struct join *join)
{
    stacks_forget(join);
}

void join_count_lost_ticks(struct join *join, size_t source, uint64_t count)
{
    if (join->sources[source])
        join->sources[source]->accounting.lost[LOSS_KERNEL_FULL] += count;
}

void join_count_lost_waits(struct join *join, uint64_t count)
{
    if (join->offcpu)
        join->offcpu->accounting.lost[LOSS_KERNEL_FULL] += count;
}

void join_note_thresholds(struct join *join, uint64_t busy_ns, uint64_t idle_ns)
{
    if (!join->offcpu || idle_ns <= join->offcpu->interval)
        return;
    struct accounting *a = &join->offcpu->accounting;
    a->raised_interval = max_u64(a->raised_interval, idle_ns);
    a->busy_interval = max_u64(a->busy_interval, busy_ns);
}

uint64_t join_start_time(const struct join *join)
{
    return join->start ? join->start - join->epoch_offset : 0;
}

uint64_t join_samples(const struct join *join)
{
    return join->samples + (join->probes ? probe_reader_samples(join->probes) : 0);
}

size_t join_unanswered(const struct join *join)
{
    return join->unanswered;
}

void join_end_at(struct join *join, uint64_t time)
{
    join->end = min_u64(join->end, max_u64(time + join->epoch_offset, join->profile->start));
}

static uint64_t less(uint64_t value, uint64_t part)
{
    return value > part ? value - part : 0;
}

static void report_totals(struct join *join)
{
    const struct stream_totals *now = &join->totals;
    const struct stream_totals *before = &join->totals_before;
    struct profile *p = join->profile;
    if (join->cpu)
        join->cpu->accounting.process_cpu_ns = less(now->process_cpu_ns, before->process_cpu_ns);
    if (join->cpu && join->setup.config->intervals[EVENT_CPU]) {
        uint64_t *lost = join->cpu->accounting.lost;
        lost[LOSS_AGENT_FULL] = less(now->ticks_dropped_full, before->ticks_dropped_full);
        lost[LOSS_AGENT_BUSY] = less(now->ticks_dropped_busy, before->ticks_dropped_busy);
    }
    if (join->wall)
        join->wall->accounting.lost[LOSS_AGENT_FULL] =
            less(now->wall_dropped, before->wall_dropped);

    p->safepoints.known = now->has_safepoints;
    p->safepoints.count = less(now->safepoints, before->safepoints);
    p->safepoints.sync_ns = less(now->safepoint_sync_ns, before->safepoint_sync_ns);
    p->safepoints.other_ns = less(now->safepoint_ns, before->safepoint_ns + p->safepoints.sync_ns +
                                                         join->pause_ns_in_totals);
    if (now->time && !now->has_safepoints)
        profile_warn(p, "safepoint totals and the causes of GC pauses are unknown, because the JVM "
                        "keeps no counters; start it without -XX:-UsePerfData");
    if (now->records_dropped > before->records_dropped)
        profile_warn(p, "some GC pauses, or names of threads and stubs, were dropped because the "
                        "recorder was stopped or slow; give it more CPU");
}

void join_sync(struct join *join, uint64_t time, bool last)
{
    time = max_u64(min_u64(time + join->epoch_offset, join->end), join->profile->start);
    for (struct live_thread *thread = join->threads; thread; thread = thread->hh.next) {
        expire_questions(join, thread, last ? UINT64_MAX : time - STRAGGLE_NS);
        wall_flush(join, thread, time, last);
    }
    join->profile->end = time;
    report_totals(join);
    probe_reader_sync(join->probes, last);
}

void join_rotate(struct join *join, struct profile *next)
{
    struct profile *old = join->profile;
    for (struct live_thread *thread = join->threads; thread; thread = thread->hh.next)
        wall_flush(join, thread, old->end, true);
    probe_reader_sync(join->probes, true);

    use_profile(join, next);
    next->start = old->end;
    stacks_forget(join);
    join->totals_before = join->totals;
    join->pause_ns -= join->pause_ns_in_totals;
    join->pause_ns_in_totals = 0;
    for (struct live_thread *thread = join->threads; thread; thread = thread->hh.next) {
        thread->id = 0;
        thread->totals_before = thread->totals;
        thread->snapshot.stack = stack_copy(next, old, thread->snapshot.stack);
        thread->last.stack = stack_copy(next, old, thread->last.stack);
        thread->stretch.seen.stack = stack_copy(next, old, thread->stretch.seen.stack);
        /* A record that is still here lacks one of its two stacks, and may have the other. */
        for (size_t i = 0; i < thread->pending.count; i++) {
            struct pending pending = thread->pending.items[i];
            stack_id *other =
                pending.as_waker ? &pending.question->answer.stack : &pending.question->waker_stack;
            *other = stack_copy(next, old, *other);
        }
    }
    probe_reader_rotate(join->probes, next);
}
