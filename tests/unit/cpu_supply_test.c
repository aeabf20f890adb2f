/* Why threads had no CPU, on built scenes. */
#include "profile/totals.h"
#include "tests/unit/scene.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define AT(ms) (SCENE_START + MS(ms))
#define ORDERS "a/Shop.order"
#define QUERIES "a/Shop.order;a/Db.query;java/net/Socket.read;recv"

/* The quota of 30 ms runs out in the period that begins at `at`. */
static void throttle(struct scene *s, double at, double jvm_ms)
{
    struct cpu_quota quota = { MS(30), MS(100), profile_string(s->p, "/pods/shop") };
    assert_true(ARRAY_PUSH(s->p->throttles,
                           (struct throttle){ AT(at + 30), MS(70), MS(jvm_ms), quota, 0 }));
}

/* A second of two CPUs. */
static void load(struct scene *s, double at, double busy_ms, double jvm_ms, double stolen_ms)
{
    assert_true(ARRAY_PUSH(s->p->cpu_loads, (struct cpu_load){ .time = AT(at),
                                                               .duration = NS_PER_S,
                                                               .busy_ns = MS(busy_ms),
                                                               .stolen_ns = MS(stolen_ms),
                                                               .jvm_ns = MS(jvm_ms),
                                                               .cpus = 2 }));
}

static thread_id serve(struct scene *s, double from, double to)
{
    thread_id worker = scene_thread(s, "worker");
    struct served_set *set = &s->p->served[SERVED_SOCKET];
    int endpoint = profile_endpoint(s->p, SERVED_SOCKET, "GET /a");
    set->recorded = true;
    span_method_count(&set->endpoints.items[endpoint], MS(to - from), 1);
    struct request r = {
        .time = AT(from), .duration = MS(to - from), .weight = 1, .reader = worker, .writer = worker
    };
    assert_true(ARRAY_PUSH(set->kept, r));
    return worker;
}

/* The decoy uses far more CPU, but in periods in which the quota does not run out. */
static void use_up_quota(struct scene *s)
{
    thread_id indexer = scene_thread(s, "indexer");
    for (int period = 10; period < 14; period++) {
        throttle(s, period * 100, 30);
        scene_cpu(s, indexer, period * 100, 3, "a/Index.rebuild");
    }
    scene_cpu(s, scene_thread(s, "decoy"), 5000, 100, "a/Metrics.publish");
}

static void assert_first_finding(struct scene *s, const char *text)
{
    const char *first = s->a->findings.list.items[0].text;
    if (!strstr(first, text))
        fail_msg("\"%s\" lacks \"%s\"", first, text);
}

static void run_queue_time_in_a_throttle_is_throttled(void **state)
{
    struct scene *s = *state;
    use_up_quota(s);
    thread_id worker = serve(s, 1020, 1200);
    scene_event(s, EVENT_OFFCPU, worker, 1020, 85, ACTIVITY_RUNQUEUE, ORDERS);
    scene_event(s, EVENT_OFFCPU, worker, 1105, 45, ACTIVITY_NETWORK, QUERIES);
    scene_event(s, EVENT_OFFCPU, worker, 1150, 50, ACTIVITY_RUNQUEUE, QUERIES);
    const struct analysis *a = scene_analyse(s);
    assert_int_equal(a->served.tail_ns[CAUSE_THROTTLED], MS(120));
    assert_int_equal(a->served.tail_ns[CAUSE_RUNQUEUE], MS(15));
    assert_int_equal(a->served.tail_ns[CAUSE_IO], MS(45));
    assert_first_finding(s, "quota of 0.3 CPUs (30.0 ms in every 100 ms) of cgroup /pods/shop ran "
                            "out 4 times");
    assert_first_finding(s, "\"indexer\" used 100% of the JVM's CPU time then, in a.Index.rebuild");
    assert_int_equal(a->threads.causes[CAUSE_RUNQUEUE].ns, MS(135));
    assert_int_equal(a->threads.causes[CAUSE_RUNQUEUE].throttled_ns, MS(120));
}

static void wall_samples_that_ran_or_were_missed_are_throttled(void **state)
{
    struct scene *s = *state;
    use_up_quota(s);
    thread_id worker = serve(s, 1020, 1410);
    scene_event(s, EVENT_WALL, worker, 1020, 90, ACTIVITY_RUNNING, ORDERS);
    scene_event(s, EVENT_WALL, worker, 1110, 220, ACTIVITY_NETWORK, QUERIES);
    /* Seen after the last throttle, by a sampler that was throttled too. */
    scene_event(s, EVENT_WALL, worker, 1330, 80, ACTIVITY_SLEEP, ORDERS ";java/lang/Thread.sleep");
    const struct analysis *a = scene_analyse(s);
    assert_int_equal(a->served.tail_ns[CAUSE_THROTTLED], MS(140));
    assert_int_equal(a->served.tail_ns[CAUSE_IO], MS(220));
    assert_int_equal(a->served.tail_ns[CAUSE_CPU], MS(20));
    assert_int_equal(a->served.tail_ns[CAUSE_SLEEP], MS(10));
}

static void a_request_that_lies_unread_in_a_throttle_is_throttled(void **state)
{
    struct scene *s = *state;
    use_up_quota(s);
    scene_event(s, EVENT_OFFCPU, serve(s, 1020, 1110), 1105, 5, ACTIVITY_NETWORK, QUERIES);
    s->p->served[SERVED_SOCKET].kept.items[0].unread_ns = MS(85);
    const struct analysis *a = scene_analyse(s);
    assert_int_equal(a->served.tail_ns[CAUSE_THROTTLED], MS(70));
    assert_int_equal(a->served.tail_ns[CAUSE_QUEUE], MS(15));
}

static void a_timed_call_keeps_throttling_in_its_run_queue_time(void **state)
{
    struct scene *s = *state;
    use_up_quota(s);
    thread_id worker = scene_thread(s, "worker");
    scene_call(s, worker, 1025, 80);
    scene_event(s, EVENT_OFFCPU, worker, 1025, 80, ACTIVITY_RUNQUEUE, ORDERS);
    const struct blame *blame = &scene_analyse(s)->spans.methods[0].tail[CAUSE_RUNQUEUE];
    assert_int_equal(blame->ns, MS(80));
    assert_int_equal(blame->throttled_ns, MS(70));
    assert_non_null(scene_finding(s, "Of this, 88% was throttling. The quota of 0.3 CPUs"));
}

static void a_quota_that_others_used_blames_no_thread(void **state)
{
    struct scene *s = *state;
    throttle(s, 1000, 3);
    scene_cpu(s, scene_thread(s, "indexer"), 1000, 9, "a/Index.rebuild");
    scene_event(s, EVENT_OFFCPU, serve(s, 1030, 1100), 1030, 70, ACTIVITY_RUNQUEUE, ORDERS);
    scene_analyse(s);
    assert_first_finding(s, "Other processes in that cgroup used it up: the JVM had only 10%");
    assert_null(scene_finding(s, "\"indexer\""));
}

/* The machine is idle but for the second in which the request waits. */
static void wait_under_load(struct scene *s, double busy_ms, double jvm_ms, double stolen_ms)
{
    load(s, 0, 10, 10, 0);
    load(s, 1000, busy_ms, jvm_ms, stolen_ms);
    load(s, 2000, 10, 10, 0);
    scene_cpu(s, scene_thread(s, "batch-1"), 1000, 10, "a/Batch.run");
    scene_cpu(s, scene_thread(s, "batch-2"), 1000, 20, "a/Batch.run");
    scene_event(s, EVENT_OFFCPU, serve(s, 1100, 1400), 1100, 300, ACTIVITY_RUNQUEUE, ORDERS);
    scene_analyse(s);
}

static void busy_cpus_can_be_the_jvms_own_doing(void **state)
{
    wait_under_load(*state, 2000, 1800, 0);
    assert_first_finding(*state, "2 CPUs were 100% busy then, mostly with its own threads (90%;");
    assert_first_finding(*state, "2 threads such as \"batch-2\" used 100%");
}

static void or_that_of_other_processes(void **state)
{
    wait_under_load(*state, 1900, 300, 0);
    assert_first_finding(*state, "mostly with other processes (80%; the JVM had 15%)");
    assert_null(scene_finding(*state, "batch-"));
}

static void or_that_of_a_hypervisor(void **state)
{
    wait_under_load(*state, 2000, 300, 1200);
    assert_first_finding(*state, "the hypervisor took 60%");
}

static void cpus_that_were_not_busy_get_no_blame(void **state)
{
    wait_under_load(*state, 600, 300, 0);
    assert_first_finding(*state, "only 30% busy");
}

static void wall_samples_are_set_against_the_cpu_clock(void **state)
{
    struct scene *s = *state;
    load(s, 1000, 2000, 200, 0);
    scene_event(s, EVENT_WALL, serve(s, 1000, 1800), 1000, 800, ACTIVITY_RUNNING, ORDERS);
    scene_analyse(s);
    assert_first_finding(s, "had a CPU for only 25% of the time");
    assert_first_finding(s, "other processes (90%");
}

static void throttles_of_nested_cgroups_count_once(void **state)
{
    struct scene *s = *state;
    use_up_quota(s);
    assert_int_equal(scene_analyse(s)->cpu.items[0].throttling.ns, MS(280));
    struct throttle_index index;
    throttle(s, 1010, 30); /* of a second cgroup */
    assert_true(throttle_index_build(&index, s->p));
    assert_int_equal(throttle_overlap(&index, 0, (struct window){ AT(1050), AT(1150) }), MS(80));
    assert_int_equal(throttle_overlap(&index, 1, (struct window){ AT(0), AT(9000) }), 0);
    throttle_index_release(&index);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(run_queue_time_in_a_throttle_is_throttled),
        SCENE_TEST(wall_samples_that_ran_or_were_missed_are_throttled),
        SCENE_TEST(a_request_that_lies_unread_in_a_throttle_is_throttled),
        SCENE_TEST(a_timed_call_keeps_throttling_in_its_run_queue_time),
        SCENE_TEST(a_quota_that_others_used_blames_no_thread),
        SCENE_TEST(busy_cpus_can_be_the_jvms_own_doing),
        SCENE_TEST(or_that_of_other_processes),
        SCENE_TEST(or_that_of_a_hypervisor),
        SCENE_TEST(cpus_that_were_not_busy_get_no_blame),
        SCENE_TEST(wall_samples_are_set_against_the_cpu_clock),
        SCENE_TEST(throttles_of_nested_cgroups_count_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
