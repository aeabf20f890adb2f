/* The events of our own recordings: the inverse of writer.c. */
#include "converters/jfr/reader.h"
#include "converters/jfr/schema.h"
#include "profile/spans.h"

#include <inttypes.h>

static void read_recording(struct jfr_reader *r, const struct record *e)
{
    r->format_version = number_of(e, F_formatVersion);
    uint64_t chunk = number_of(e, F_chunk);
    if (chunk < r->recording.next_chunk || r->recording.ended)
        reader_next_recording(r);
    struct profile *p = r->p;
    struct jfr_recording *recording = &r->recording;
    if (chunk != recording->next_chunk && !p->partial) {
        p->partial = true;
        profile_warn(p, "%s: chunks are missing before offset %" PRIu64 ".", r->in->name,
                     r->in->offset);
    }
    recording->begun = recording->own = true;
    recording->next_chunk = chunk + 1;
    recording->ended = number_of(e, F_lastChunk);
    recording->out_of_memory = number_of(e, F_outOfMemory);
    p->partial |= number_of(e, F_partial) != 0;
    p->start = start_of(r, e);
    p->end = p->start + timespan_of(r, e, F_duration);
    p->pid = (uint32_t)number_of(e, F_pid);
    p->command = string_of(r, e, F_command);
    p->jvm = string_of(r, e, F_jvmVersion);
    p->collector = string_of(r, e, F_collector);
    p->walker = string_of(r, e, F_walker);
    p->spans->lost = number_of(e, F_lostSpans);
}

static struct track *track_of(struct jfr_reader *r, const struct record *e)
{
    string_id name = string_of(r, e, F_event);
    for (size_t i = 0; i < r->p->track_count; i++)
        if (r->p->tracks[i].name == name)
            return &r->p->tracks[i];
    return NULL;
}

static void read_accounting(struct jfr_reader *r, const struct record *e)
{
    enum event_kind kind = event_kind_named(chars_of(r, e, F_kind));
    struct track *track = profile_track(r->p, kind, chars_of(r, e, F_event));
    if (!track)
        return;
    track->engine = string_of(r, e, F_engine);
    track->interval = number_of(e, F_interval);
    track->accounting = (struct accounting){
        .known = number_of(e, F_known),
        .incomplete = number_of(e, F_incomplete),
        .coarse = number_of(e, F_coarse),
        .compared = number_of(e, F_compared),
        .disagreed = number_of(e, F_disagreed),
        .process_cpu_ns = number_of(e, F_processCpuTime),
        .raised_interval = number_of(e, F_raisedInterval),
        .busy_interval = number_of(e, F_busyInterval),
    };
}

static void read_loss(struct jfr_reader *r, const struct record *e)
{
    struct track *track = track_of(r, e);
    const char *name = chars_of(r, e, F_name);
    for (size_t i = 0; track && i < LOSS_COUNT; i++)
        if (strcmp(name, loss_name(i)) == 0)
            track->accounting.lost[i] = number_of(e, F_samples);
}

static void read_walk_error(struct jfr_reader *r, const struct record *e)
{
    struct track *track = track_of(r, e);
    const char *name = chars_of(r, e, F_name);
    for (size_t i = 0; track && i < WALK_ERROR_COUNT; i++) {
        if (strcmp(name, walk_error_name(i)) == 0) {
            track->accounting.walk_errors[i].seen = number_of(e, F_seen);
            track->accounting.walk_errors[i].recovered = number_of(e, F_recovered);
        }
    }
}

static void read_thread(struct jfr_reader *r, const struct record *e)
{
    thread_id id = thread_of(r, e, F_eventThread);
    if (!id)
        return;
    struct thread *thread = &r->p->threads.items[id];
    thread->has_totals = number_of(e, F_known);
    thread->cpu_ns = number_of(e, F_cpuTime);
    thread->blocked_ns = number_of(e, F_blockedTime);
    thread->runqueue_ns = number_of(e, F_runQueueTime);
}

static void read_safepoints(struct jfr_reader *r, const struct record *e)
{
    r->p->safepoints.known = true;
    r->p->safepoints.count = number_of(e, F_count);
    r->p->safepoints.sync_ns = number_of(e, F_syncTime);
    r->p->safepoints.other_ns = number_of(e, F_otherTime);
}

static bool within_limit(struct jfr_reader *r, size_t count, const char *what)
{
    if (count > LIMIT_LISTED)
        reader_refuse(r, "has more %s than the limit of %d", what, LIMIT_LISTED);
    return count <= LIMIT_LISTED;
}

static void read_counter(struct jfr_reader *r, const struct record *e)
{
    profile_set_counter(r->p, chars_of(r, e, F_name), number_of(e, F_value));
    within_limit(r, r->p->counters.count, "counters");
}

static void read_warning(struct jfr_reader *r, const struct record *e)
{
    profile_warn(r->p, "%s", chars_of(r, e, F_message));
    within_limit(r, r->p->warnings.count, "warnings");
}

/* The index of the event's timed method, or -1. */
static int span_method_of(struct jfr_reader *r, const struct record *e)
{
    struct constant *constant = constant_of(e, F_method);
    if (constant && constant->as == AS_CHOICE)
        return (int)constant->id;
    int method = profile_span_method(r->p, chars_of(r, e, F_method));
    if (method < 0 || !within_limit(r, r->p->spans->methods.count, "timed methods"))
        return -1;
    if (constant)
        *constant = (struct constant){ constant->offset, (uint32_t)method, AS_CHOICE };
    return method;
}

static void read_histogram(struct jfr_reader *r, const struct record *e)
{
    int index = span_method_of(r, e);
    if (index < 0)
        return;
    struct span_method *method = &r->p->spans->methods.items[index];
    method->count = number_of(e, F_count);
    method->total_ns = number_of(e, F_totalTime);
    method->max_ns = number_of(e, F_longestTime);
    memset(method->buckets, 0, sizeof method->buckets);
    for (const char *at = chars_of(r, e, F_buckets); *at;) {
        char *end;
        uint64_t least = strtoull(at, &end, 10);
        if (*end != ':')
            return;
        method->buckets[histogram_bucket(least)] += strtoull(end + 1, &end, 10);
        at = end;
    }
}

static void read_span(struct jfr_reader *r, const struct record *e)
{
    int method = span_method_of(r, e);
    if (method >= 0)
        profile_add_span(r->p, &(struct span){
                                   .time = start_of(r, e),
                                   .duration = timespan_of(r, e, F_duration),
                                   .virtual_thread = number_of(e, F_virtualThreadId),
                                   .method = (uint32_t)method,
                                   .thread = thread_of(r, e, F_eventThread),
                                   .weight = (uint32_t)number_of(e, F_weight),
                               });
}

static void read_unmount(struct jfr_reader *r, const struct record *e)
{
    struct event event = event_of(r, e);
    profile_add_unmount(r->p, &(struct unmount){
                                  .time = event.time,
                                  .duration = event.duration,
                                  .virtual_thread = number_of(e, F_virtualThreadId),
                                  .left = event.thread,
                                  .resumed = thread_of(r, e, F_resumedOn),
                                  .stack = event.stack,
                              });
}

static void read_pause(struct jfr_reader *r, const struct record *e)
{
    profile_add_pause(r->p, (struct gc_pause){ .time = start_of(r, e),
                                               .duration = timespan_of(r, e, F_duration),
                                               .cause = string_of(r, e, F_name) });
}

static void set_weighting(struct jfr_reader *r, const struct record *e, struct event *event)
{
    event->weight = number_of(e, F_weight);
    event->count = (uint32_t)number_of(e, F_samples);
    struct constant *constant = constant_of(e, F_activity);
    if (constant && constant->as != AS_CHOICE) {
        const char *name = chars_of(r, e, F_activity);
        uint32_t activity = ACTIVITY_COUNT - 1;
        while (activity && strcmp(name, activity_name(activity)) != 0)
            activity--;
        *constant = (struct constant){ constant->offset, activity, AS_CHOICE };
    }
    event->activity = constant && constant->id < ACTIVITY_COUNT ? constant->id : ACTIVITY_UNKNOWN;
}

static void read_weighting(struct jfr_reader *r, const struct record *e)
{
    r->recording.weighted = track_of(r, e);
    set_weighting(r, e, &r->recording.weighting);
    r->recording.copies = number_of(e, F_copies);
    r->recording.copies_left = 0;
    if (r->recording.copies > 1) {
        r->recording.weighting.count = (uint32_t)r->recording.copies;
        r->recording.weighting.weight = number_of(e, F_weightOfCopies);
    }
}

static void read_sample(struct jfr_reader *r, const struct record *e)
{
    struct event event = event_of(r, e);
    set_weighting(r, e, &event);
    event.waker = thread_of(r, e, F_waker);
    event.waker_stack = stack_of(r, e, F_wakerStackTrace);
    reader_add_event(r, track_of(r, e), &event);
}

static void read_jdk_sample(struct jfr_reader *r, const struct record *e)
{
    const struct event *weighting = &r->recording.weighting;
    if (r->recording.copies_left && r->recording.copies_left--)
        return;
    r->recording.copies_left = r->recording.copies ? r->recording.copies - 1 : 0;
    struct event event = event_of(r, e);
    event.weight = weighting->weight ? weighting->weight : number_of(e, F_weight) + event.duration;
    event.count = weighting->count;
    event.activity = weighting->activity;
    reader_add_event(r, r->recording.weighted, &event);
}

/* A tool that rewrites the file, as `jfr scrub` does, moves the checksum and so voids it. */
static void read_checksum(struct jfr_reader *r, const struct record *e)
{
    size_t size_and_type = 2;
    uint64_t count = number_of(e, F_count);
    if (e->offset != CHECKED_FROM + count + size_and_type || count > r->chunk.size)
        return;
    r->budget -= (int64_t)count;
    r->checksum_failed = crc32_z(0, r->chunk.data + CHECKED_FROM, count) != number_of(e, F_value);
}

const struct handler OWN_HANDLERS[] = {
    { "everytick.Recording", read_recording, true },
    { "everytick.Accounting", read_accounting, false },
    { "everytick.LostSamples", read_loss, false },
    { "everytick.FailedWalks", read_walk_error, false },
    { "everytick.Thread", read_thread, false },
    { "everytick.Safepoints", read_safepoints, false },
    { "everytick.Counter", read_counter, false },
    { "everytick.Warning", read_warning, false },
    { "everytick.SpanHistogram", read_histogram, false },
    { "everytick.Span", read_span, false },
    { "everytick.Unmount", read_unmount, false },
    { "everytick.Weighting", read_weighting, false },
    { "everytick.Sample", read_sample, false },
    { "everytick.WallClockSample", read_sample, false },
    { "everytick.OffCpuWait", read_sample, false },
    { "everytick.Checksum", read_checksum, false },
    { "jdk.ExecutionSample", read_jdk_sample, false },
    { "jdk.ObjectAllocationSample", read_jdk_sample, false },
    { "jdk.JavaMonitorEnter", read_jdk_sample, false },
    { "jdk.GCPhasePause", read_pause, false },
    { 0 },
};

void finish_own_recording(struct jfr_reader *r)
{
    if (!r->recording.ended && !r->in->growing) {
        r->p->partial = true;
        profile_warn(r->p,
                     "%s: the recording has no last chunk, and ends at offset %" PRIu64 ". The "
                     "recorder was killed or is still running, or the file was cut.",
                     r->in->name, r->in->offset);
    }
    if (r->recording.out_of_memory)
        profile_warn(r->p, "The recorder ran out of memory, so some samples or names are missing.");
}
