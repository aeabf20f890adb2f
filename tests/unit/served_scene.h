/* Served requests for a scene, in milliseconds from its start. */
#pragma once

#include "profile/totals.h"
#include "tests/unit/scene.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define AT(ms) (SCENE_START + MS(ms))

static inline uint32_t count(struct scene *s, enum served_source source, const char *name,
                             uint64_t requests, double length)
{
    int endpoint = profile_endpoint(s->p, source, name);
    assert_true(endpoint >= 0);
    s->p->served[source].recorded = true;
    if (requests)
        span_method_count(&s->p->served[source].endpoints.items[endpoint], MS(length), requests);
    return (uint32_t)endpoint;
}

/* The pointer is good until the next one. */
static inline struct request *keep(struct scene *s, enum served_source source, const char *name,
                                   double from, double to)
{
    struct served_set *set = &s->p->served[source];
    struct request r = { .time = AT(from),
                         .duration = MS(to - from),
                         .endpoint = count(s, source, name, 1, to - from),
                         .weight = 1,
                         .path = source == SERVED_PROBE ? set->kept.count + 1 : 0 };
    assert_true(ARRAY_PUSH(set->kept, r));
    return &set->kept.items[set->kept.count - 1];
}

static inline struct request *by_socket(struct scene *s, double from, double read, double to,
                                        thread_id reader, thread_id writer)
{
    struct request *r = keep(s, SERVED_SOCKET, "GET /a", from, to);
    r->unread_ns = MS(read - from);
    r->reader = reader;
    r->writer = writer;
    return r;
}

static inline void by_probe(struct scene *s, double from, double to, thread_id reader,
                            thread_id writer)
{
    struct request *r = keep(s, SERVED_PROBE, "GET /a", from, to);
    r->reader = reader;
    r->writer = writer;
}

/* A leg of the last request by probe. */
static inline struct leg *leg(struct scene *s, thread_id submitter, double queued, thread_id thread,
                              double start, double end)
{
    struct served_set *set = &s->p->served[SERVED_PROBE];
    struct leg leg = { set->kept.count, AT(queued),       AT(start),
                       AT(end),         .thread = thread, .submitter = submitter };
    assert_true(ARRAY_PUSH(set->legs, leg));
    return &set->legs.items[set->legs.count - 1];
}

static inline void leave_open(struct scene *s, double from, double read, thread_id reader)
{
    struct served_set *set = &s->p->served[SERVED_SOCKET];
    struct request r = { .time = AT(from),
                         .duration = s->p->end - AT(from),
                         .unread_ns = reader ? MS(read - from) : s->p->end - AT(from),
                         .endpoint = count(s, SERVED_SOCKET, "GET /stuck", 0, 0),
                         .reader = reader };
    assert_true(ARRAY_PUSH(set->open, r));
    set->open_time = s->p->end;
    set->open_count++;
}

static inline struct event *waits(struct scene *s, thread_id thread, double from, double to,
                                  enum activity activity, const char *frames)
{
    return scene_event(s, EVENT_OFFCPU, thread, from, to - from, activity, frames);
}
