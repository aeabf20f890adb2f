#include "converters/jfr/other_waits.h"

#include "common/text/text.h"
#include "converters/jfr/events.h"
#include "profile/amount.h"
#include "profile/rules/lock_classes.h"
#include "profile/rules/marks.h"
#include "profile/rules/wait_classifier.h"

#include <stdio.h>

struct reading {
    struct jfr_chunk *chunk;
    struct profile *p;
    struct constants *constants;
    const struct other_settings *settings;
    struct wait_classifier *classifier;
    uint64_t recording_start;
    struct track *offcpu;
};

static struct event wait_of(const struct reading *r, const struct record *e, enum activity activity)
{
    struct event event = event_of(r->constants, e, NULL);
    uint64_t early = r->recording_start - min_u64(event.time, r->recording_start);
    event.time += early;
    event.duration -= min_u64(early, event.duration);
    event.weight = event.duration;
    event.activity = activity;
    return event;
}

/* async-profiler records no waits but for locks, which would pass for all of the waiting. */
static void add_wait(struct reading *r, const struct event *event)
{
    if (!r->offcpu && !r->settings->async_profiler)
        r->offcpu = other_track(r->settings, r->p, EVENT_OFFCPU, "offcpu");
    if (r->offcpu)
        add_event(r->constants, r->offcpu, event);
}

static void add_wait_on(struct reading *r, struct event event, enum attribute attribute,
                        string_id value)
{
    struct attributes attributes = { 0 };
    attributes.values[attribute] = value;
    event.attributes = profile_attributes(r->p, attributes);
    add_wait(r, &event);
}

/* "10.0.0.5:5432" or "[::1]:80". A Unix socket has its path for an address, and port 0. */
static string_id peer_of(const struct reading *r, const struct record *e)
{
    const char *address = chars_of(r->chunk, e, F_address);
    address = *address ? address : chars_of(r->chunk, e, F_host);
    uint16_t port = (uint16_t)number_of(e, F_port);
    if (!*address || !port)
        return profile_string(r->p, address);
    char peer[320];
    (void)snprintf(peer, sizeof peer, strchr(address, ':') ? "[%.255s]:%u" : "%.255s:%u", address,
                   port);
    return profile_string(r->p, peer);
}

static void read_socket(void *context, const struct record *e)
{
    struct reading *r = context;
    add_wait_on(r, wait_of(r, e, ACTIVITY_NETWORK), ATTRIBUTE_PEER, peer_of(r, e));
}

/* A stream made from a descriptor has no path, and may as well be a pipe or a terminal. */
static void read_file(void *context, const struct record *e)
{
    struct reading *r = context;
    string_id path = string_of(r->chunk, e, F_path);
    add_wait_on(r, wait_of(r, e, path ? ACTIVITY_DISK : ACTIVITY_UNKNOWN), ATTRIBUTE_FILE, path);
}

static void read_sleep(void *context, const struct record *e)
{
    struct event event = wait_of(context, e, ACTIVITY_SLEEP);
    add_wait(context, &event);
}

static void read_monitor_wait(void *context, const struct record *e)
{
    struct reading *r = context;
    struct event event = wait_of(r, e, ACTIVITY_PARK);
    event.waker = thread_of(r->constants, e, F_notifier);
    add_wait(r, &event);
}

static void read_lock(void *context, const struct record *e)
{
    struct reading *r = context;
    struct track *locks = other_track(r->settings, r->p, EVENT_LOCK, "lock");
    if (locks) {
        struct event event = event_of(r->constants, e, locks);
        event.weight = event.duration;
        event.activity = ACTIVITY_LOCK;
        add_event(r->constants, locks, &event);
    }
    if (r->settings->async_profiler)
        return;
    struct event event = wait_of(r, e, ACTIVITY_LOCK);
    event.waker = thread_of(r->constants, e, F_previousOwner);
    add_wait(r, &event);
}

static void read_park(void *context, const struct record *e)
{
    struct reading *r = context;
    frame_id class = class_of(r->constants, e, F_parkedClass);
    if (class_is_lock(profile_text(r->p, frame_at(r->p, class)->name))) {
        read_lock(r, e);
        return;
    }
    struct event event = wait_of(r, e, ACTIVITY_PARK);
    enum activity activity = wait_classify(r->classifier, event.stack, 0);
    if (activity != ACTIVITY_UNKNOWN)
        event.activity = activity;
    add_wait(r, &event);
}

static void read_allocation_stall(void *context, const struct record *e)
{
    struct reading *r = context;
    struct event event = wait_of(r, e, ACTIVITY_GC);
    event.stack = profile_stack(r->p, event.stack, profile_mark(r->p, MARK_STALL));
    add_wait(r, &event);
}

/* Sets the track's interval to the highest threshold, and says which waits the file cannot have. */
static void describe_thresholds(const struct reading *r)
{
    struct text disabled = { 0 };
    bool known = false;
    for (size_t i = 0; i < WAIT_COUNT; i++) {
        known |= r->settings->waits[i].has_threshold;
        if (r->settings->waits[i].disabled)
            text_add_item(&disabled, ", ", "%s", JDK_WAIT_TYPES[i]);
        else
            r->offcpu->interval = max_u64(r->offcpu->interval, r->settings->waits[i].threshold);
    }
    struct text warning = { 0 };
    text_add(&warning, "The JDK's recording lacks ");
    if (!known)
        text_add(&warning, "waits under its thresholds, which it does not give, ");
    else if (r->offcpu->interval)
        text_add(&warning, "waits under its thresholds, of up to %s, however many there were, ",
                 amount(r->offcpu->interval, UNIT_NS).text);
    text_add(&warning, "waits that had not ended, and those in selectors, accept, connect or "
                       "native code.");
    if (disabled.length)
        text_add(&warning, " It had %s switched off.", disabled.chars);
    profile_warn(r->p, "%s 'everytick record -e offcpu' accounts for all waiting.", warning.chars);
}

void other_waits_read(struct jfr_chunk *chunk, struct constants *constants,
                      const struct other_settings *settings, uint64_t recording_start)
{
    static void (*const readers[WAIT_COUNT])(void *, const struct record *) = {
        [WAIT_SOCKET_READ] = read_socket, [WAIT_SOCKET_WRITE] = read_socket,
        [WAIT_FILE_READ] = read_file,     [WAIT_FILE_WRITE] = read_file,
        [WAIT_FILE_FORCE] = read_file,    [WAIT_PARK] = read_park,
        [WAIT_SLEEP] = read_sleep,        [WAIT_MONITOR_WAIT] = read_monitor_wait,
        [WAIT_MONITOR_ENTER] = read_lock, [WAIT_ALLOCATION_STALL] = read_allocation_stall,
    };
    struct handler handlers[WAIT_COUNT + 1] = { 0 };
    for (size_t i = 0; i < WAIT_COUNT; i++)
        handlers[i] = (struct handler){ JDK_WAIT_TYPES[i], readers[i] };
    struct reading r = {
        .chunk = chunk,
        .p = chunk->p,
        .constants = constants,
        .settings = settings,
        .classifier = wait_classifier_new(chunk->p),
        .recording_start = recording_start,
    };
    chunk->p->out_of_memory |= !r.classifier;
    events_read(chunk, handlers, &r);
    wait_classifier_free(r.classifier);
    if (r.offcpu)
        describe_thresholds(&r);
}
