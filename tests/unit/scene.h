/* Profiles with known answers, written in milliseconds from the start, for the analysis's tests. */
#pragma once

#include "analysis/analysis.h"

/* 2026-03-01 12:00:00 UTC */
#define SCENE_START (UINT64_C(1772366400) * NS_PER_S)
#define MS(ms) ((uint64_t)((ms) * (double)NS_PER_MS + 0.5))

struct scene {
    struct profile *p;
    struct report_options options;
    struct analysis *a;
};

#define SCENE_TEST(name) cmocka_unit_test_setup_teardown(name, scene_setup, scene_teardown)

/* The recording lasts 100 s. */
int scene_setup(void **state);
int scene_teardown(void **state);

thread_id scene_thread(struct scene *s, const char *name);
/* Root first: "a/Shop.order;java/lang/Thread.sleep;nanosleep". Without a dot, a frame is native. */
stack_id scene_stack(struct scene *s, const char *frames);
void scene_pause(struct scene *s, double at, double length);
/* A call of "shop.order", counted and kept. The pointer is good until the next one. */
struct span *scene_call(struct scene *s, thread_id thread, double at, double length);
/* Calls that are only counted. */
void scene_count(struct scene *s, uint64_t calls, double length);
/* A wait, or a wall stretch sampled every 10 ms. The pointer is good until the next one. */
struct event *scene_event(struct scene *s, enum event_kind kind, thread_id thread, double at,
                          double length, enum activity activity, const char *frames);
/* CPU samples of 10 ms each, from `at` on. */
void scene_cpu(struct scene *s, thread_id thread, double at, int samples, const char *frames);
/* A request that one thread read and answered, seen at its socket and kept. */
void scene_request(struct scene *s, const char *endpoint, thread_id thread, double at,
                   double length);
/* One that is still open at the end. With no reader, it lies unread. */
void scene_open_request(struct scene *s, const char *endpoint, thread_id reader, double at);

const struct analysis *scene_analyse(struct scene *s);
/* The first finding that holds this text, or NULL. */
const struct finding *scene_finding(const struct scene *s, const char *text);
/* The same, but the test fails if there is none. */
const struct finding *scene_says(const struct scene *s, const char *text);
