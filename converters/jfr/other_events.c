/* The events of the JDK's Flight Recorder and of async-profiler. */
#include "converters/jfr/reader.h"

#include <inttypes.h>

/* For recordings that do not give theirs. */
static const uint64_t JDK_INTERVAL_NS = 20 * NS_PER_MS;
static const uint64_t ASYNC_CPU_INTERVAL_NS = 10 * NS_PER_MS;
static const uint64_t ASYNC_WALL_INTERVAL_NS = 50 * NS_PER_MS;

/* "10 ms", or a bare number. */
static uint64_t parse_interval(const char *text)
{
    static const struct {
        const char *name;
        uint64_t ns;
    } units[] = {
        { "", 1 }, { "ns", 1 }, { "us", NS_PER_US }, { "ms", NS_PER_MS }, { "s", NS_PER_S },
    };
    char *unit;
    uint64_t value = strtoull(text, &unit, 10);
    unit += strspn(unit, " ");
    for (size_t i = 0; i < ARRAY_SIZE(units); i++)
        if (strcmp(unit, units[i].name) == 0)
            return value * units[i].ns;
    return 0;
}

static void read_setting(struct jfr_reader *r, const struct record *e)
{
    struct jfr_recording *recording = &r->recording;
    const struct jfr_type *subject = metadata_type(&r->chunk.metadata, number_of(e, F_id));
    bool of_samples = subject && strcmp(subject->name, "jdk.ExecutionSample") == 0;
    const char *name = chars_of(r, e, F_name);
    uint64_t interval = parse_interval(chars_of(r, e, F_value));
    /* async-profiler writes 0 for its default, which must still replace the JDK's period. */
    if (of_samples && !interval && strcmp(name, "interval") == 0)
        recording->interval = 0;
    if (of_samples && interval && (strcmp(name, "period") == 0 || strcmp(name, "interval") == 0)) {
        /* Where async-profiler joins in a JDK recording, the samples are its own. */
        if (!recording->async_profiler || strcmp(name, "interval") == 0)
            recording->interval = interval;
    } else if (strcmp(name, "wall") == 0) {
        recording->wall_interval = interval ? interval : ASYNC_WALL_INTERVAL_NS;
    } else if (strcmp(name, "event") == 0 && recording->async_profiler) {
        recording->sampled_event = string_of(r, e, F_value);
    }
}

static struct track *use_track(struct jfr_reader *r, enum event_kind kind, const char *name)
{
    struct track *track = profile_track(r->p, kind, name);
    if (track && !track->engine)
        track->engine =
            profile_string(r->p, r->recording.async_profiler ? "async-profiler" : "jfr");
    return track;
}

static bool samples_are_wall(const struct jfr_reader *r)
{
    return strcmp(profile_text(r->p, r->recording.sampled_event), "wall") == 0;
}

static void read_wall_sample(struct jfr_reader *r, const struct record *e)
{
    const struct jfr_recording *recording = &r->recording;
    struct track *track = use_track(r, EVENT_WALL, "wall");
    if (!track)
        return;
    track->interval = recording->wall_interval                     ? recording->wall_interval
                      : samples_are_wall(r) && recording->interval ? recording->interval
                                                                   : ASYNC_WALL_INTERVAL_NS;
    struct event event = event_of(r, e);
    event.count = field_of(e, F_samples) ? (uint32_t)number_of(e, F_samples) : 1;
    event.duration = event.weight = (event.count * track->interval) & INT64_MAX;
    bool asleep = strcmp(chars_of(r, e, F_state), "STATE_SLEEPING") == 0;
    event.activity = asleep ? ACTIVITY_UNKNOWN : ACTIVITY_RUNNING;
    reader_add_event(r, track, &event);
}

/* async-profiler writes whatever it samples as jdk.ExecutionSample. */
static struct track *sampled_track(struct jfr_reader *r)
{
    static const char *const clocks[] = { "", "cpu", "cpu-clock", "itimer", "ctimer" };
    const struct jfr_recording *recording = &r->recording;
    const char *name = profile_text(r->p, recording->sampled_event);
    bool is_cpu = false;
    for (size_t i = 0; i < ARRAY_SIZE(clocks); i++)
        is_cpu |= strcmp(name, clocks[i]) == 0;
    struct track *track = is_cpu ? use_track(r, EVENT_CPU, "cpu") : use_track(r, EVENT_PERF, name);
    if (!track)
        return NULL;
    track->interval = recording->interval;
    if (!is_cpu && !track->interval)
        track->engine = 0; /* so that it counts samples */
    if (is_cpu && !track->interval) {
        track->interval = recording->async_profiler ? ASYNC_CPU_INTERVAL_NS : JDK_INTERVAL_NS;
        if (!recording->async_profiler)
            profile_warn(r->p, "The recording does not give its sampling period, so times assume "
                               "the JDK's default of 20 ms. Enable jdk.ActiveSetting to have it.");
    }
    return track;
}

static void read_execution_sample(struct jfr_reader *r, const struct record *e)
{
    struct jfr_recording *recording = &r->recording;
    bool mixed = recording->wall_interval && field_of(e, F_state);
    if (samples_are_wall(r) || (mixed && strcmp(chars_of(r, e, F_state), "STATE_DEFAULT") != 0)) {
        read_wall_sample(r, e);
        return;
    }
    if (!recording->cpu && !(recording->cpu = sampled_track(r)))
        return;
    struct event event = event_of(r, e);
    event.weight = max_u64(recording->cpu->interval, 1);
    event.activity = ACTIVITY_RUNNING;
    reader_add_event(r, recording->cpu, &event);
}

static void add_weighted(struct jfr_reader *r, const struct record *e, struct track *track,
                         uint64_t weight)
{
    struct event event = event_of(r, e);
    event.weight = weight > INT64_MAX ? 0 : weight;
    event.activity = track && track->kind == EVENT_LOCK ? ACTIVITY_LOCK : ACTIVITY_RUNNING;
    reader_add_event(r, track, &event);
}

/* A thread in native code may be running or waiting, so these stand for no time. */
static void read_native_sample(struct jfr_reader *r, const struct record *e)
{
    add_weighted(r, e, profile_track(r->p, EVENT_PERF, "native"), 1);
}

static void read_cpu_time_sample(struct jfr_reader *r, const struct record *e)
{
    add_weighted(r, e, use_track(r, EVENT_CPU, "cpu-time"), timespan_of(r, e, F_samplingPeriod));
}

static void read_lost_samples(struct jfr_reader *r, const struct record *e)
{
    r->recording.lost_samples += (uint32_t)number_of(e, F_lostSamples);
}

static void read_allocation_sample(struct jfr_reader *r, const struct record *e)
{
    add_weighted(r, e, use_track(r, EVENT_ALLOC, "alloc"), number_of(e, F_weight));
}

/* These cover the same bytes as jdk.ObjectAllocationSample, so they have a track of their own. */
static void read_tlab_allocation(struct jfr_reader *r, const struct record *e)
{
    uint64_t tlab = number_of(e, F_tlabSize);
    add_weighted(r, e, use_track(r, EVENT_ALLOC, "alloc-tlab"),
                 tlab ? tlab : number_of(e, F_allocationSize));
}

static void read_live_object(struct jfr_reader *r, const struct record *e)
{
    add_weighted(r, e, use_track(r, EVENT_LIVE, "live"), number_of(e, F_allocationSize));
}

static void read_monitor_enter(struct jfr_reader *r, const struct record *e)
{
    add_weighted(r, e, use_track(r, EVENT_LOCK, "lock"), timespan_of(r, e, F_duration));
}

/* Most parks are threads that wait for work, and no contention. */
static void read_park(struct jfr_reader *r, const struct record *e)
{
    static const char *const locks[] = {
        "java.util.concurrent.locks.Reentrant",
        "java.util.concurrent.locks.StampedLock",
        "java.util.concurrent.Semaphore",
    };
    frame_id class = class_of(r, e, F_parkedClass);
    const char *name = profile_text(r->p, frame_at(r->p, class)->name);
    for (size_t i = 0; i < ARRAY_SIZE(locks); i++)
        if (strncmp(name, locks[i], strlen(locks[i])) == 0)
            read_monitor_enter(r, e);
}

static void read_unsupported(struct jfr_reader *r, const struct record *e)
{
    profile_warn(r->p,
                 "The recording's %s events are left out; async-profiler's jfrconv reads them.",
                 e->type->name);
}

static uint32_t collection_of(struct jfr_reader *r, const struct record *e)
{
    struct jfr_recording *recording = &r->recording;
    uint32_t number = key_set_add(&recording->collections, number_of(e, F_gcId));
    while (number && recording->causes.count <= number)
        if (!ARRAY_PUSH(recording->causes, 0))
            number = 0;
    r->p->out_of_memory |= !number;
    return number;
}

static void read_collection(struct jfr_reader *r, const struct record *e)
{
    uint32_t number = collection_of(r, e);
    if (number)
        r->recording.causes.items[number] = string_of(r, e, F_cause);
}

static void read_pause(struct jfr_reader *r, const struct record *e)
{
    uint32_t number = collection_of(r, e);
    if (number && ARRAY_PUSH(r->recording.pause_collections, number))
        profile_add_pause(r->p, (struct gc_pause){ .time = start_of(r, e),
                                                   .duration = timespan_of(r, e, F_duration),
                                                   .cause = string_of(r, e, F_name) });
    else
        r->p->out_of_memory = true;
}

static void read_collector(struct jfr_reader *r, const struct record *e)
{
    static const char *const names[] = { "G1", "Parallel", "Serial", "Shenandoah", "ZGC" };
    const char *old = chars_of(r, e, F_oldCollector);
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        if (strncmp(old, names[i], strlen(names[i])) == 0)
            old = names[i];
    r->p->collector = profile_string(r->p, strcmp(old, "Z") == 0 ? "ZGC" : old);
}

/* The JDK gives a whole sentence, with its version in the last brackets before ", built on". */
static void read_jvm(struct jfr_reader *r, const struct record *e)
{
    const char *version = chars_of(r, e, F_jvmVersion);
    const char *built = strstr(version, "), built on");
    const char *bracket = built ? memrchr(version, '(', (size_t)(built - version)) : NULL;
    version = bracket ? bracket + 1 : version;
    r->p->jvm = profile_string_n(r->p, version, strcspn(version, "+-)"));
    const char *arguments = chars_of(r, e, F_javaArguments);
    r->p->command = profile_string_n(r->p, arguments, strcspn(arguments, " "));
    r->p->pid = (uint32_t)number_of(e, F_pid);
}

const struct handler OTHER_HANDLERS[] = {
    { "jdk.ActiveSetting", read_setting, true },
    { "jdk.ExecutionSample", read_execution_sample, false },
    { "jdk.NativeMethodSample", read_native_sample, false },
    { "jdk.CPUTimeSample", read_cpu_time_sample, false },
    { "jdk.CPUTimeSamplesLost", read_lost_samples, false },
    { "jdk.ObjectAllocationSample", read_allocation_sample, false },
    { "jdk.ObjectAllocationInNewTLAB", read_tlab_allocation, false },
    { "jdk.ObjectAllocationOutsideTLAB", read_tlab_allocation, false },
    { "jdk.JavaMonitorEnter", read_monitor_enter, false },
    { "jdk.ThreadPark", read_park, false },
    { "jdk.GarbageCollection", read_collection, false },
    { "jdk.GCPhasePause", read_pause, false },
    { "jdk.GCConfiguration", read_collector, false },
    { "jdk.JVMInformation", read_jvm, false },
    { "profiler.WallClockSample", read_wall_sample, false },
    { "profiler.LiveObject", read_live_object, false },
    { "profiler.Malloc", read_unsupported, false },
    { "profiler.NativeLock", read_unsupported, false },
    { 0 },
};

static int by_kind(const void *left, const void *right, void *profile)
{
    const struct track *a = left;
    const struct track *b = right;
    return a->kind != b->kind
               ? (int)a->kind - (int)b->kind
               : strcmp(profile_text(profile, a->name), profile_text(profile, b->name));
}

void finish_other_recording(struct jfr_reader *r)
{
    struct profile *p = r->p;
    const struct jfr_recording *recording = &r->recording;
    for (size_t i = 0; i < min_u64(p->pauses.count, recording->pause_collections.count); i++) {
        string_id cause = recording->causes.items[recording->pause_collections.items[i]];
        if (cause)
            p->pauses.items[i].cause = cause;
    }
    qsort_r(p->tracks, p->track_count, sizeof *p->tracks, by_kind, p);
    /* The first track of these kinds takes the plain name, if no other has it. */
    for (size_t i = 0; i < p->track_count; i++) {
        struct track *track = &p->tracks[i];
        if ((track->kind == EVENT_ALLOC || track->kind == EVENT_CPU) &&
            track == profile_find_track(p, track->kind))
            track->name = profile_string(p, track->kind == EVENT_CPU ? "cpu" : "alloc");
    }
    if (recording->lost_samples)
        profile_warn(p, "The JDK lost %" PRIu64 " CPU time samples. A longer period cures that.",
                     recording->lost_samples);
}
