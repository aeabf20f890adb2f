/*
 * A property of every report: its findings agree with each other and with its JSON. The services
 * are made from a seed, and the checks read only the JSON, as a user would. SEEDS=N tries more.
 */
#include "analysis/report.h"
#include "profile/amount.h"
#include "profile/rules/marks.h"
#include "profile/totals.h"
#include "tests/unit/scene.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum {
    USUAL_SEEDS = 400,
    RECORDING_MS = 100000
};

static const struct {
    enum activity activity;
    const char *frames;
} WAITS[] = {
    { ACTIVITY_RUNNING, "a/Shop.order;a/Fraud.score" },
    { ACTIVITY_NETWORK, "a/Shop.order;a/Db.query;java/net/Socket.read" },
    { ACTIVITY_DISK, "a/Shop.order;a/Journal.append;fsync" },
    { ACTIVITY_LOCK, "a/Shop.order;a/Prices.get" },
    { ACTIVITY_SLEEP, "a/Shop.order;a/Retry.backOff;java/lang/Thread.sleep" },
    { ACTIVITY_PARK, "a/Shop.order;java/util/concurrent/FutureTask.get" },
    { ACTIVITY_RUNQUEUE, "a/Shop.order" },
    { ACTIVITY_GC, "a/Shop.order;a/Json.parse" },
    { ACTIVITY_UNKNOWN, "a/Shop.order;a/Native.call" },
};

struct service {
    struct scene *scene;
    unsigned short random[3];
    enum event_kind kind; /* of its waits */
    bool has_sockets, has_spans;
};

static int below(struct service *v, int limit)
{
    return (int)(nrand48(v->random) % limit);
}

/* Evenly spread over its orders of magnitude. */
static double between(struct service *v, double least, double most)
{
    return least * pow(most / least, erand48(v->random));
}

static void add_wait(struct service *v, thread_id t, size_t row, double at, double length)
{
    struct scene *s = v->scene;
    if (WAITS[row].activity == ACTIVITY_RUNNING)
        scene_cpu(s, t, at, (int)(length / 10), WAITS[row].frames);
    if (v->kind == EVENT_CPU || (v->kind == EVENT_OFFCPU && row == 0))
        return;
    struct event *wait =
        scene_event(s, v->kind, t, at, length, WAITS[row].activity, WAITS[row].frames);
    if (WAITS[row].activity == ACTIVITY_GC)
        wait->stack = profile_stack(s->p, wait->stack, profile_mark(s->p, MARK_STALL));
}

/* A request that begins in a pause, or meets one, is longer by what is left of it. */
static double with_pauses(const struct profile *p, double at, double length)
{
    for (size_t i = 0; i < p->pauses.count; i++) {
        double from = (double)(p->pauses.items[i].time - SCENE_START) / NS_PER_MS;
        double to = from + (double)p->pauses.items[i].duration / NS_PER_MS;
        if (from < at + length && to > at)
            length += to - fmax(from, at);
    }
    return length;
}

static void add_stops(struct service *v)
{
    struct scene *s = v->scene;
    int count = below(v, 3) ? (int)between(v, 1, 200) : 0;
    double longest = between(v, 1, 200);
    bool is_late = !below(v, 4);
    for (int i = 0; i < count; i++) {
        double at = (i + 0.2 * erand48(v->random)) * (RECORDING_MS - 2000) / count + 200;
        double length = between(v, longest / 4, longest);
        double sync = is_late ? between(v, 1, 150) : 0.01;
        scene_pause(s, at, length);
        struct safepoint stop = { .time = SCENE_START + MS(at) - MS(sync),
                                  .duration = MS(sync) + MS(length),
                                  .sync_ns = MS(sync) };
        profile_add_safepoint(s->p, stop, 0, UINT64_MAX);
    }
}

static void add_requests(struct service *v)
{
    static const char *const endpoints[] = { "GET /a", "GET /b", "POST /c" };
    struct scene *s = v->scene;
    int count = (int)between(v, 2, 600);
    int one_in = (int)between(v, 1, 300);
    double usual = between(v, 0.2, 80);
    double slow = between(v, 2, 1500);
    size_t rows[] = { (size_t)below(v, ARRAY_SIZE(WAITS)), (size_t)below(v, ARRAY_SIZE(WAITS)),
                      (size_t)below(v, ARRAY_SIZE(WAITS)) };
    for (int i = 0; i < count; i++) {
        thread_id t = scene_thread(s, "worker");
        double at = erand48(v->random) * (RECORDING_MS - 5000);
        bool is_slow = !below(v, one_in);
        double length = with_pauses(s->p, at, between(v, 0.7, 1.4) * (is_slow ? slow : usual));
        add_wait(v, t, rows[is_slow ? 1 + below(v, 2) : 0], at, length);
        if (v->has_sockets)
            scene_request(s, endpoints[below(v, 3)], t, at, length);
        if (v->has_spans)
            scene_call(s, t, at, length * between(v, 0.3, 1));
    }
    for (int open = v->has_sockets && !below(v, 5) ? 1 + below(v, 3) : 0; open > 0; open--) {
        thread_id t = scene_thread(s, "worker");
        double age = between(v, 10, 20000);
        scene_open_request(s, "GET /b", t, RECORDING_MS - age);
        add_wait(v, t, rows[1], RECORDING_MS - age, age);
    }
}

static void build_service(struct scene *s, unsigned seed)
{
    static const enum event_kind kinds[] = { EVENT_OFFCPU, EVENT_OFFCPU, EVENT_WALL, EVENT_CPU };
    struct service v = { s, .random = { 7, (unsigned short)seed, (unsigned short)(seed >> 16) } };
    below(&v, 2);
    v.kind = kinds[below(&v, ARRAY_SIZE(kinds))];
    v.has_sockets = below(&v, 4);
    v.has_spans = !v.has_sockets || below(&v, 2);
    add_stops(&v);
    add_requests(&v);
    if (!below(&v, 8))
        s->options.slow.ns = MS(between(&v, 1, 500));
}

struct report {
    struct scene *scene;
    unsigned seed;
    json_t *findings;
};

#define HOLDS(r, condition) holds((r), (condition), #condition)

static void holds(const struct report *r, bool is_true, const char *condition)
{
    if (is_true)
        return;
    analysis_write_findings(r->scene->a, stderr);
    fail_msg("seed %u: %s", r->seed, condition);
}

static double number(json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static const char *word(json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

/* The first finding from *at on with this text, or NULL. *at is left just after it. */
static const char *next_with(const struct report *r, size_t *at, const char *text)
{
    while (*at < json_array_size(r->findings)) {
        const char *found = word(json_array_get(r->findings, (*at)++), "text");
        if (strstr(found, text))
            return found;
    }
    return NULL;
}

static bool says(const struct report *r, const char *text)
{
    return next_with(r, &(size_t){ 0 }, text);
}

static double sum_of(json_t *object)
{
    double sum = 0;
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        sum += json_number_value(json_object_iter_value(at));
    return sum;
}

/* The one tail that gets a verdict on GC: that of the requests, or else of the timed method. */
static void check_gc(const struct report *r, json_t *tail)
{
    double total = number(tail, "total_ms");
    json_t *stops = json_object_get(tail, "ms_by_stop");
    double share = (number(stops, "gc_pause") + number(stops, "allocation_stall")) / total;
    const char *verdict = word(tail, "gc_verdict");
    bool is_main = says(r, "GC is the main cause");
    bool is_some = says(r, "GC is a cause:") && !says(r, "whether GC is a cause:");
    bool is_none = says(r, "GC is not a cause") || says(r, "collector's own work is not a cause");
    HOLDS(r, is_main + is_some + is_none <= 1);
    HOLDS(r, is_main == !strcmp(verdict, "main_cause"));
    HOLDS(r, is_some == !strcmp(verdict, "a_cause"));
    HOLDS(r, !is_main || share >= 0.499);
    HOLDS(r, is_main || share <= 0.501 || says(r, "too little evidence"));
    HOLDS(r, !is_none || share <= 0.0201);
    HOLDS(r, !is_some || share > 0);
}

static void check_culprits(const struct report *r, json_t *tail)
{
    json_t *culprits = json_object_get(tail, "culprits");
    double total = number(tail, "total_ms");
    double sum = 0;
    size_t at = 0;
    for (size_t i = 0; i < json_array_size(culprits); i++) {
        json_t *culprit = json_array_get(culprits, i);
        double ms = number(culprit, "ms");
        sum += ms;
        HOLDS(r, !i || ms <= number(json_array_get(culprits, i - 1), "ms"));
        HOLDS(r,
              ms <= number(json_object_get(tail, "ms_by_cause"), word(culprit, "cause")) + 0.001);
        const char *text = next_with(r, &at, "% of the tail)");
        HOLDS(r, text || i);
        if (!text)
            continue;
        HOLDS(r, fabs(strtod(strchr(text, '(') + 1, NULL) - 100 * ms / total) <= 0.51);
        HOLDS(r, strstr(text, amount(MS(ms), UNIT_NS).text));
        HOLDS(r, strstr(text, word(culprit, "endpoint")) == text);
        HOLDS(r, strstr(text, word(culprit, "frame")));
    }
    HOLDS(r, !next_with(r, &at, "% of the tail)"));
    HOLDS(r, fabs(sum - total) < 0.001);
}

/* Returns whether the tail was explained. */
static bool check_served(const struct report *r, json_t *served)
{
    json_t *tail = json_object_get(served, "tail");
    const char *verdict = word(tail, "verdict");
    const char *first = word(json_array_get(r->findings, 0), "text");
    bool is_stuck = json_array_size(json_object_get(json_object_get(served, "open"), "stuck"));
    bool is_slow = !strcmp(verdict, "culprit") || !strcmp(verdict, "unknown");
    HOLDS(r, fabs(sum_of(json_object_get(tail, "ms_by_cause")) - number(tail, "total_ms")) < 0.001);
    HOLDS(r, says(r, amount(MS(number(served, "p99_ms")), UNIT_NS).text));
    HOLDS(r, is_stuck == says(r, "stuck."));
    HOLDS(r, says(r, "No culprit") == (!strcmp(verdict, "no_culprit") && !is_stuck));
    if (is_slow) {
        HOLDS(r, strstr(first, "% of the tail)") || (is_stuck && strstr(first, "open for")));
        check_culprits(r, tail);
    } else {
        HOLDS(r, !json_array_size(json_object_get(tail, "culprits")));
        HOLDS(r, !says(r, "of the tail)") && !says(r, "A spike") && !says(r, "GC is"));
        HOLDS(r, r->scene->options.slow.ns || number(served, "max_ms") < 200);
    }
    return is_slow;
}

static void findings_agree_with_each_other_and_with_the_json(void **state)
{
    (void)state;
    const char *wanted = getenv("SEEDS");
    unsigned seeds = wanted ? (unsigned)strtoul(wanted, NULL, 10) : USUAL_SEEDS;
    unsigned slow = 0;
    unsigned quick = 0;
    for (unsigned seed = 0; seed < seeds; seed++) {
        void *scene;
        assert_int_equal(scene_setup(&scene), 0);
        build_service(scene, seed);
        json_t *root = analysis_with_json(scene_analyse(scene), json_object());
        struct report r = { scene, seed, json_object_get(root, "findings") };
        json_t *served = json_object_get(root, "served");
        json_t *span = json_object_get(json_object_get(root, "spans"), "shop.order");
        if (!served || check_served(&r, served)) {
            check_gc(&r, json_object_get(served ? served : span, "tail"));
            slow++;
        } else {
            quick++;
        }
        json_decref(root);
        scene_teardown(&scene);
    }
    assert_true(slow > seeds / 10 && quick > seeds / 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(findings_agree_with_each_other_and_with_the_json),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
