#include "converters/jfr/other_samples.h"

#include "converters/jfr/events.h"
#include "profile/rules/wait_classifier.h"

/* For recordings that do not give theirs: the JDK's default.jfc, and async-profiler's arguments.h.
 */
static const uint64_t JDK_INTERVAL_NS = 20 * NS_PER_MS;
static const uint64_t ASYNC_CPU_INTERVAL_NS = 10 * NS_PER_MS;

struct reading {
    struct jfr_chunk *chunk;
    struct profile *p;
    struct constants *constants;
    const struct other_settings *settings;
    struct wait_classifier *classifier;
    bool only_wall; /* async-profiler's -e wall */
    struct track *sampled;
    uint64_t lost;
};

static void read_wall_sample(void *context, const struct record *e)
{
    struct reading *r = context;
    struct track *track = other_track(r->settings, r->p, EVENT_WALL, "wall");
    if (!track)
        return;
    track->interval = other_wall_interval(r->settings);
    struct event event = event_of(r->constants, e, track);
    event.count = field_of(e, F_samples) ? (uint32_t)number_of(e, F_samples) : 1;
    event.duration = event.weight = (event.count * track->interval) & INT64_MAX;
    bool asleep = strcmp(chars_of(r->chunk, e, F_state), "STATE_SLEEPING") == 0;
    event.activity = asleep ? wait_classify(r->classifier, event.stack, 0) : ACTIVITY_RUNNING;
    add_event(r->constants, track, &event);
}

/* async-profiler writes whatever it samples as jdk.ExecutionSample. */
static struct track *sampled_track(const struct reading *r)
{
    static const char *const clocks[] = { "", "cpu", "cpu-clock", "itimer", "ctimer" };
    const struct other_settings *s = r->settings;
    bool is_cpu = false;
    for (size_t i = 0; i < ARRAY_SIZE(clocks); i++)
        is_cpu |= strcmp(s->sampled_event, clocks[i]) == 0;
    struct track *track = is_cpu ? other_track(s, r->p, EVENT_CPU, "cpu")
                                 : other_track(s, r->p, EVENT_PERF, s->sampled_event);
    if (!track)
        return NULL;
    track->interval = s->interval;
    if (!is_cpu && !track->interval)
        track->engine = 0; /* so that it counts samples */
    if (is_cpu && !track->interval) {
        track->interval = s->async_profiler ? ASYNC_CPU_INTERVAL_NS : JDK_INTERVAL_NS;
        if (!s->async_profiler)
            profile_warn(r->p, "The recording does not give its sampling period, so times assume "
                               "the JDK's default of 20 ms. Enable jdk.ActiveSetting to have it.");
    }
    return track;
}

static void add_weighted(const struct reading *r, const struct record *e, struct track *track,
                         uint64_t weight)
{
    if (!track)
        return;
    struct event event = event_of(r->constants, e, track);
    event.weight = weight > INT64_MAX ? 0 : weight;
    event.activity = ACTIVITY_RUNNING;
    add_event(r->constants, track, &event);
}

static void read_execution_sample(void *context, const struct record *e)
{
    struct reading *r = context;
    bool mixed = r->settings->wall_interval && field_of(e, F_state);
    if (r->only_wall || (mixed && strcmp(chars_of(r->chunk, e, F_state), "STATE_DEFAULT") != 0))
        read_wall_sample(r, e);
    else if (r->sampled || (r->sampled = sampled_track(r)))
        add_weighted(r, e, r->sampled, max_u64(r->sampled->interval, 1));
}

/* A thread in native code may be running or waiting, so these stand for no time. */
static void read_native_sample(void *context, const struct record *e)
{
    struct reading *r = context;
    add_weighted(r, e, profile_track(r->p, EVENT_PERF, "native"), 1);
}

/* These cover the same time as jdk.ExecutionSample, so beside those they have their own track. */
static void read_cpu_time_sample(void *context, const struct record *e)
{
    struct reading *r = context;
    const char *name = r->settings->execution_samples ? "cpu-time" : "cpu";
    add_weighted(r, e, other_track(r->settings, r->p, EVENT_CPU, name),
                 timespan_of(r->chunk, e, F_samplingPeriod));
}

static void read_lost_samples(void *context, const struct record *e)
{
    ((struct reading *)context)->lost += (uint32_t)number_of(e, F_lostSamples);
}

static void read_allocation_sample(void *context, const struct record *e)
{
    struct reading *r = context;
    add_weighted(r, e, other_track(r->settings, r->p, EVENT_ALLOC, "alloc"),
                 number_of(e, F_weight));
}

/* Likewise, these cover the same bytes as jdk.ObjectAllocationSample. */
static void read_tlab_allocation(void *context, const struct record *e)
{
    struct reading *r = context;
    bool alone = r->settings->async_profiler || !r->settings->allocation_samples;
    uint64_t tlab = number_of(e, F_tlabSize);
    add_weighted(r, e, other_track(r->settings, r->p, EVENT_ALLOC, alone ? "alloc" : "alloc-tlab"),
                 tlab ? tlab : number_of(e, F_allocationSize));
}

static void read_live_object(void *context, const struct record *e)
{
    struct reading *r = context;
    add_weighted(r, e, other_track(r->settings, r->p, EVENT_LIVE, "live"),
                 number_of(e, F_allocationSize));
}

uint64_t other_samples_read(struct jfr_chunk *chunk, struct constants *constants,
                            const struct other_settings *settings)
{
    static const struct handler handlers[] = {
        { "jdk.ExecutionSample", read_execution_sample },
        { "jdk.NativeMethodSample", read_native_sample },
        { "jdk.CPUTimeSample", read_cpu_time_sample },
        { "jdk.CPUTimeSamplesLost", read_lost_samples },
        { "jdk.ObjectAllocationSample", read_allocation_sample },
        { "jdk.ObjectAllocationInNewTLAB", read_tlab_allocation },
        { "jdk.ObjectAllocationOutsideTLAB", read_tlab_allocation },
        { "profiler.WallClockSample", read_wall_sample },
        { "profiler.LiveObject", read_live_object },
        { 0 },
    };
    struct reading r = {
        .chunk = chunk,
        .p = chunk->p,
        .constants = constants,
        .settings = settings,
        .classifier = wait_classifier_new(chunk->p),
        .only_wall = strcmp(settings->sampled_event, "wall") == 0,
    };
    chunk->p->out_of_memory |= !r.classifier;
    events_read(chunk, handlers, &r);
    wait_classifier_free(r.classifier);
    return r.lost;
}
