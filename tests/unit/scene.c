#include "tests/unit/scene.h"

#include "analysis/report.h"
#include "profile/totals.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

int scene_setup(void **state)
{
    struct scene *s = *state = calloc(1, sizeof *s);
    if (!s || !(s->p = profile_new()))
        return -1;
    s->p->start = SCENE_START;
    s->p->end = SCENE_START + 100 * NS_PER_S;
    return 0;
}

int scene_teardown(void **state)
{
    struct scene *s = *state;
    analysis_free(s->a);
    profile_free(s->p);
    free(s);
    return 0;
}

thread_id scene_thread(struct scene *s, const char *name)
{
    thread_id id = profile_add_thread(s->p, 100 + (uint32_t)s->p->threads.count, name);
    s->p->threads.items[id].is_java = true;
    return id;
}

stack_id scene_stack(struct scene *s, const char *frames)
{
    stack_id stack = 0;
    while (*frames) {
        size_t length = strcspn(frames, ";");
        const char *dot = memrchr(frames, '.', length);
        const char *name = dot ? dot + 1 : frames;
        struct frame frame = {
            .owner = dot ? profile_string_n(s->p, frames, (size_t)(dot - frames)) : 0,
            .name = profile_string_n(s->p, name, length - (size_t)(name - frames)),
            .type = dot ? FRAME_JAVA : FRAME_NATIVE,
        };
        stack = profile_stack(s->p, stack, profile_frame(s->p, frame));
        frames += length + (frames[length] != '\0');
    }
    return stack;
}

void scene_pause(struct scene *s, double at, double length)
{
    assert_true(profile_add_pause(
        s->p, (struct gc_pause){ .time = SCENE_START + MS(at), .duration = MS(length) }));
}

void scene_count(struct scene *s, uint64_t calls, double length)
{
    assert_int_equal(profile_span_method(s->p, "shop.order"), 0);
    struct span_method *method = s->p->spans->methods.items;
    method->count += calls;
    method->total_ns += calls * MS(length);
    method->max_ns = max_u64(method->max_ns, MS(length));
    method->buckets[histogram_bucket(MS(length))] += calls;
}

struct span *scene_call(struct scene *s, thread_id thread, double at, double length)
{
    scene_count(s, 1, length);
    struct span span = { SCENE_START + MS(at), MS(length), .thread = thread, .weight = 1 };
    assert_true(profile_add_span(s->p, &span));
    return &s->p->spans->kept.items[s->p->spans->kept.count - 1];
}

struct event *scene_event(struct scene *s, enum event_kind kind, thread_id thread, double at,
                          double length, enum activity activity, const char *frames)
{
    struct track *track = profile_track(s->p, kind, event_kind_info(kind)->name);
    track->interval = kind == EVENT_OFFCPU ? MS(1) : MS(10);
    struct event event = { .time = SCENE_START + MS(at),
                           .duration = MS(length),
                           .weight = MS(length),
                           .count = kind == EVENT_WALL ? (uint32_t)(length / 10) : 1,
                           .thread = thread,
                           .stack = scene_stack(s, frames),
                           .activity = activity };
    assert_true(profile_add_event(s->p, track, &event));
    return &track->events.items[track->events.count - 1];
}

void scene_cpu(struct scene *s, thread_id thread, double at, int samples, const char *frames)
{
    for (int i = 0; i < samples; i++)
        scene_event(s, EVENT_CPU, thread, at + 10 * i, 0, ACTIVITY_RUNNING, frames)->weight =
            MS(10);
}

static struct request new_request(struct scene *s, const char *endpoint, thread_id reader,
                                  double at)
{
    int index = profile_endpoint(s->p, SERVED_SOCKET, endpoint);
    assert_true(index >= 0);
    s->p->served[SERVED_SOCKET].recorded = true;
    return (struct request){
        .time = SCENE_START + MS(at), .endpoint = (uint32_t)index, .weight = 1, .reader = reader
    };
}

void scene_request(struct scene *s, const char *endpoint, thread_id thread, double at,
                   double length)
{
    struct served_set *set = &s->p->served[SERVED_SOCKET];
    struct request r = new_request(s, endpoint, thread, at);
    r.duration = MS(length);
    r.writer = thread;
    span_method_count(&set->endpoints.items[r.endpoint], r.duration, 1);
    assert_true(ARRAY_PUSH(set->kept, r));
}

void scene_open_request(struct scene *s, const char *endpoint, thread_id reader, double at)
{
    struct served_set *set = &s->p->served[SERVED_SOCKET];
    struct request r = new_request(s, endpoint, reader, at);
    r.duration = s->p->end - r.time;
    r.unread_ns = reader ? 0 : r.duration;
    assert_true(ARRAY_PUSH(set->open, r));
    set->open_time = s->p->end;
    set->open_count++;
}

const struct analysis *scene_analyse(struct scene *s)
{
    struct error err;
    analysis_free(s->a);
    s->a = NULL;
    if (analysis_new(s->p, &s->options, &s->a, &err) < 0)
        fail_msg("%s", err.message);
    return s->a;
}

const struct finding *scene_finding(const struct scene *s, const char *text)
{
    for (size_t i = 0; i < s->a->findings.list.count; i++)
        if (strstr(s->a->findings.list.items[i].text, text))
            return &s->a->findings.list.items[i];
    return NULL;
}

const struct finding *scene_says(const struct scene *s, const char *text)
{
    const struct finding *finding = scene_finding(s, text);
    if (!finding) {
        analysis_write_findings(s->a, stderr);
        fail_msg("no finding says: %s", text);
    }
    return finding;
}
