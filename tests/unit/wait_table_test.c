/* The time, count and latency of each peer, each file and the run queue. */
#include "analysis/report.h"
#include "analysis/wait_table_output.h"
#include "tests/unit/scene.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define POOL "java/lang/Thread.run;java/util/concurrent/ThreadPoolExecutor.runWorker;"
#define IDLE POOL "java/util/concurrent/ThreadPoolExecutor.getTask;a/MyQueue.take"
#define READ POOL "a/Shop.order;a/Db.query;java/net/Socket.read;recv"
#define DB "10.0.0.5:5432"

/* A name that begins with a slash is a file's. */
static struct event *wait_for(struct scene *s, enum event_kind kind, double at, double length,
                              const char *name)
{
    bool is_file = *name == '/';
    thread_id thread = s->p->threads.count > 1 ? 1 : scene_thread(s, "worker");
    struct attributes attributes = { 0 };
    attributes.values[is_file ? ATTRIBUTE_FILE : ATTRIBUTE_PEER] = profile_string(s->p, name);
    struct event *wait =
        scene_event(s, kind, thread, at, length, is_file ? ACTIVITY_DISK : ACTIVITY_NETWORK, READ);
    wait->attributes = profile_attributes(s->p, attributes);
    return wait;
}

static void assert_near(uint64_t ns, double ms)
{
    assert_in_range(ns, MS(ms * 0.99), MS(ms * 1.01));
}

static void assert_explains(struct scene *s, const char *words)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    analysis_write_findings(s->a, out);
    assert_int_equal(fclose(out), 0);
    if (!strstr(text, words))
        fail_msg("no \"%s\" in:\n%s", words, text);
    free(text);
}

static void each_peer_and_file_has_its_distribution(void **state)
{
    struct scene *s = *state;
    for (int i = 1; i <= 100; i++)
        wait_for(s, EVENT_OFFCPU, i * 200, i, DB);
    wait_for(s, EVENT_OFFCPU, 30000, 7, "10.0.0.9:6379");
    wait_for(s, EVENT_OFFCPU, 31000, 40, "/var/journal");
    wait_for(s, EVENT_OFFCPU, 32000, 60, "/var/journal")->activity = ACTIVITY_NETWORK;
    wait_for(s, EVENT_OFFCPU, 33000, 5, "");
    wait_for(s, EVENT_OFFCPU, 40000, 9000, DB)->stack = scene_stack(s, IDLE);

    const struct wait_table *table = &scene_analyse(s)->waits;
    assert_int_equal(table->peers.rows.count, 2);
    const struct wait_row *db = table->peers.rows.items;
    assert_string_equal(profile_text(s->p, db->name), DB);
    assert_int_equal(db->latency.total_ns, MS(5050));
    assert_int_equal(db->latency.count, 100);
    assert_false(wait_row_is_estimate(table, db));
    assert_near(db->latency.p50_ns, 50);
    assert_near(db->latency.p99_ns, 99);
    assert_int_equal(db->latency.max_ns, MS(100));
    assert_int_equal(db->longest_at, SCENE_START + MS(20000));
    assert_int_equal(wait_bar_floor(7), MS(10));
    assert_int_equal(db->bars[7].count, 20);
    assert_int_equal(db->bars[7].ns, MS(390));
    assert_int_equal(table->peers.unnamed_ns, MS(5));
    assert_int_equal(table->files.rows.items[0].latency.total_ns, MS(100));
    assert_explains(s, "390 ms         20  under 30.0 ms |########\n");
}

static void a_sampled_wait_counts_for_those_left_out(void **state)
{
    struct scene *s = *state;
    thread_id thread = scene_thread(s, "worker");
    for (int i = 0; i < 10; i++) {
        scene_event(s, EVENT_OFFCPU, thread, i * 100, 0.4, ACTIVITY_RUNQUEUE, READ)->weight = MS(1);
        scene_event(s, EVENT_OFFCPU, thread, i * 100 + 50, 20, ACTIVITY_RUNQUEUE, READ);
    }
    const struct wait_table *table = &scene_analyse(s)->waits;
    assert_int_equal(table->runqueue.recorded, 20);
    assert_int_equal(table->runqueue.latency.count, 35);
    assert_int_equal(table->runqueue.latency.total_ns, MS(210));
    assert_near(table->runqueue.latency.p50_ns, 0.4);
    assert_near(table->runqueue.latency.p90_ns, 20);
    assert_explains(s, "~35");
    assert_explains(s, "Waits under 1.00 ms were sampled");
}

static void wall_samples_give_bounds(void **state)
{
    struct scene *s = *state;
    for (int i = 0; i < 9; i++)
        wait_for(s, EVENT_WALL, i * 100, 10, DB);
    wait_for(s, EVENT_WALL, 2000, 500, DB);
    scene_analyse(s);
    assert_explains(s, "590 ms        10+  <20.0 ms  <20.0 ms    500 ms    500 ms  " DB);
    json_t *json = wait_table_json(&s->a->waits, s->a->view);
    int estimate = 0;
    assert_int_equal(json_unpack(json, "{s{s[{sb}]}}", "peers", "top", "estimate", &estimate), 0);
    assert_true(estimate);
    assert_null(json_object_get(json, "runqueue"));
    json_decref(json);
}

static void names_without_a_row_are_counted(void **state)
{
    struct scene *s = *state;
    for (int i = 0; i < MAX_WAIT_ROWS + 30; i++) {
        char name[32];
        (void)snprintf(name, sizeof name, "/data/%d", i);
        wait_for(s, EVENT_OFFCPU, i * 100, i < 30 ? 2 : 3, name);
    }
    const struct wait_list *files = &scene_analyse(s)->waits.files;
    assert_int_equal(files->rows.count, MAX_WAIT_ROWS);
    assert_int_equal(files->more, 30);
    assert_int_equal(files->more_ns, MS(60));
    assert_explains(s, "(125 more)");
}

static void a_span_names_its_peer_and_file(void **state)
{
    struct scene *s = *state;
    wait_for(s, EVENT_OFFCPU, 1000, 300, DB);
    wait_for(s, EVENT_OFFCPU, 1300, 100, "/var/journal");
    wait_for(s, EVENT_OFFCPU, 5000, 9000, "10.0.0.9:6379");
    scene_call(s, 1, 1000, 400);
    scene_analyse(s);
    const struct finding *finding = scene_finding(s, "75% was on peer " DB);
    assert_non_null(finding);
    assert_non_null(strstr(finding->text, "25% on file /var/journal"));
    assert_null(strstr(finding->text, "6379"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(each_peer_and_file_has_its_distribution),
        SCENE_TEST(a_sampled_wait_counts_for_those_left_out),
        SCENE_TEST(wall_samples_give_bounds),
        SCENE_TEST(names_without_a_row_are_counted),
        SCENE_TEST(a_span_names_its_peer_and_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
