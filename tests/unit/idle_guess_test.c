/* Idle threads that no rule knows are left out of the threads' time, and stuck ones are not. */
#include "profile/served.h"
#include "tests/unit/scene.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define JUC "java/util/concurrent/"
#define THREAD "java/lang/Thread.run;"
#define POOL THREAD JUC "ThreadPoolExecutor.runWorker;"
#define WAIT "java/lang/Object.wait"
#define SLEEP "java/lang/Thread.sleep"
#define TAKE JUC "LinkedBlockingQueue.take"
#define LATCH JUC "CountDownLatch.await"
#define READ "sun/nio/ch/NioSocketImpl.read"
#define DEEP "a/B.b;a/C.c;a/D.d;a/E.e;"
#define CLIENT "client 10.0.0.7 on port 61616"
#define BACKEND "10.0.0.5:5432"

static const char ENDLESS[] = "a wait that never ends";
static const char LOOP_TOP[] = "a wait at the top of a loop";
static const char NO_TRAFFIC[] = "a connection with no traffic";
static const char BUSY[] = "busy";

struct habit {
    const char *thread, *frames;
    enum activity activity;
    int waits; /* that fill the recording between them */
    const char *peer, *kind;
};

static const struct habit HABITS[] = {
    { "main", "a/M.main;" DEEP LATCH, ACTIVITY_PARK, 1, NULL, ENDLESS },
    { "t", THREAD "a/A.run;a/A.loop;a/A.rest;" WAIT, ACTIVITY_PARK, 1, NULL, ENDLESS },
    { "t", THREAD "a/A.run;" TAKE, ACTIVITY_PARK, 50, NULL, LOOP_TOP },
    { "t", THREAD "a/A.run;a/A.drain;" WAIT, ACTIVITY_PARK, 50, NULL, LOOP_TOP },
    { "t", THREAD "a/A.lambda$new$0;a/A.expire;a/Util.sleepQuietly;" SLEEP, ACTIVITY_SLEEP, 5, NULL,
      LOOP_TOP },
    { "t", "a/A.run;a/A.select;sun/nio/ch/SelectorImpl.lockAndDoSelect", ACTIVITY_NETWORK, 50, NULL,
      LOOP_TOP },
    { "t", POOL "a/A.run;" TAKE, ACTIVITY_PARK, 50, NULL, LOOP_TOP },
    { "t", THREAD "a/A.run;java/io/FileInputStream.read", ACTIVITY_NETWORK, 2, NULL, NO_TRAFFIC },
    { "t", THREAD "a/A.run;" DEEP READ, ACTIVITY_NETWORK, 1, CLIENT, NO_TRAFFIC },
    { "t", POOL "a/A.run;" DEEP READ, ACTIVITY_NETWORK, 9, CLIENT, NO_TRAFFIC },
    { "t", THREAD "com/rabbitmq/Reader.run;" READ, ACTIVITY_NETWORK, 1, BACKEND, NO_TRAFFIC },

    /* On a lock. */
    { "t", THREAD "a/A.run", ACTIVITY_LOCK, 1, NULL, BUSY },
    { "t", THREAD "a/A.run;" JUC "locks/ReentrantLock.lock", ACTIVITY_PARK, 1, NULL, BUSY },
    /* In a call to a backend. */
    { "t", THREAD "a/A.run;" READ, ACTIVITY_NETWORK, 1, BACKEND, BUSY },
    { "main", "a/M.main;" READ, ACTIVITY_NETWORK, 1, BACKEND, BUSY },
    { "t", THREAD "a/A.run;" JUC "CompletableFuture.join", ACTIVITY_PARK, 1, NULL, BUSY },
    { "t", THREAD "a/A.run;a/Rpc.callBackend;" WAIT, ACTIVITY_PARK, 1, NULL, BUSY },
    { "t", THREAD "io/vertx/T.run;org/postgresql/core/Q.execute;" READ, ACTIVITY_NETWORK, 1,
      BACKEND, BUSY },
    /* Down in its work, or in a pool's task. */
    { "t", THREAD "a/A.run;" DEEP WAIT, ACTIVITY_PARK, 1, NULL, BUSY },
    { "main", "a/M.main;" DEEP WAIT, ACTIVITY_PARK, 1, NULL, BUSY },
    { "t", THREAD "a/A.run;a/A.step;" SLEEP, ACTIVITY_SLEEP, 50, NULL, BUSY },
    { "t", POOL "a/A.run;" WAIT, ACTIVITY_PARK, 1, NULL, BUSY },
    { "t", POOL "a/A.run;" SLEEP, ACTIVITY_SLEEP, 50, NULL, BUSY },
    { "t", POOL "org/apache/coyote/P.service;a/A.upload;" READ, ACTIVITY_NETWORK, 1, CLIENT, BUSY },
    /* As a producer that is held back. */
    { "t", THREAD "a/A.run;" JUC "ArrayBlockingQueue.put", ACTIVITY_PARK, 1, NULL, BUSY },
    { "t", THREAD "a/A.run;a/Buffer.put;" WAIT, ACTIVITY_PARK, 50, NULL, BUSY },
    { "t", THREAD "a/A.run;sun/nio/ch/NioSocketImpl.write", ACTIVITY_NETWORK, 1, CLIENT, BUSY },
    { "t", THREAD "a/A.run;org/apache/activemq/usage/Usage.waitForSpace", ACTIVITY_PARK, 1, NULL,
      BUSY },
};

/* The pointer is good until the next event. */
static struct event *play(struct scene *s, enum event_kind kind, const struct habit *habit)
{
    thread_id t = scene_thread(s, habit->thread);
    struct attributes peer = { { [ATTRIBUTE_PEER] = profile_string(s->p, habit->peer) } };
    double step = 100000.0 / habit->waits;
    struct event *event = NULL;
    for (int i = 0; i < habit->waits; i++) {
        event = scene_event(s, kind, t, i * step, step - 10, habit->activity, habit->frames);
        event->attributes = profile_attributes(s->p, peer);
    }
    return event;
}

static const char *kind_of(struct scene *s, const struct event *event)
{
    const char *kind = guess_idle_kind(scene_analyse(s)->idle, event);
    return kind ? kind : BUSY;
}

static void idle_is_told_from_stuck_with_either_event(void **state)
{
    for (size_t i = 0; i < 2 * ARRAY_SIZE(HABITS); i++) {
        const struct habit *habit = &HABITS[i / 2];
        const char *kind = kind_of(*state, play(*state, i % 2 ? EVENT_WALL : EVENT_OFFCPU, habit));
        if (strcmp(kind, habit->kind) != 0)
            fail_msg("%s: %s, and not %s", habit->frames, kind, habit->kind);
        scene_teardown(state);
        scene_setup(state);
    }
}

static void a_stuck_worker_stands_out_from_its_idle_fellows(void **state)
{
    struct scene *s = *state;
    struct habit stuck = { "w", THREAD "a/W.run;a/Job.go;" WAIT, ACTIVITY_PARK, .waits = 1 };
    struct event wait = *play(s, EVENT_OFFCPU, &stuck);
    assert_string_equal(kind_of(s, &wait), ENDLESS);
    play(s, EVENT_OFFCPU,
         &(struct habit){ "w", THREAD "a/W.run;" TAKE, ACTIVITY_PARK, .waits = 1 });
    assert_string_equal(kind_of(s, &wait), BUSY);
}

static void a_consumers_sleep_is_its_work(void **state)
{
    struct scene *s = *state;
    thread_id t = scene_thread(s, "consumer");
    for (int i = 0; i < 10; i++) {
        scene_event(s, EVENT_OFFCPU, t, i * 10000, 1000, ACTIVITY_PARK, "a/A.run;" TAKE);
        scene_event(s, EVENT_OFFCPU, t, i * 10000 + 1000, 9000, ACTIVITY_SLEEP, "a/A.run;" SLEEP);
    }
    assert_int_equal(scene_analyse(s)->threads.busy_ns, MS(90000));
}

static void a_thread_that_sleeps_once_and_ends_has_no_loop(void **state)
{
    struct scene *s = *state;
    thread_id t = scene_thread(s, "leg");
    assert_string_equal(
        kind_of(s, scene_event(s, EVENT_OFFCPU, t, 0, 900, ACTIVITY_SLEEP, "a/A.run;" SLEEP)),
        BUSY);
}

static void a_task_that_ends_is_no_loop(void **state)
{
    struct scene *s = *state;
    thread_id t = scene_thread(s, "worker");
    struct event wait = *scene_event(s, EVENT_WALL, t, 0, 900, ACTIVITY_PARK, POOL "a/A.run;" TAKE);
    scene_event(s, EVENT_WALL, t, 900, 50, ACTIVITY_PARK, POOL JUC "ThreadPoolExecutor.getTask");
    assert_string_equal(kind_of(s, &wait), BUSY);
}

static void a_wait_in_a_request_or_a_timed_call_is_never_idle(void **state)
{
    struct scene *s = *state;
    struct habit habit = { "t", THREAD "a/A.run;" WAIT, ACTIVITY_PARK, .waits = 1 };
    struct event timed = *play(s, EVENT_OFFCPU, &habit);
    struct event served = *play(s, EVENT_OFFCPU, &habit);
    assert_string_equal(kind_of(s, &timed), ENDLESS);
    assert_string_equal(kind_of(s, &served), ENDLESS);

    scene_call(s, timed.thread, 0, 100000);
    struct request open = { SCENE_START, MS(100000), .weight = 1, .reader = served.thread };
    open.endpoint = (uint32_t)profile_endpoint(s->p, SERVED_SOCKET, "GET /");
    assert_true(ARRAY_PUSH(s->p->served[SERVED_SOCKET].open, open));
    assert_string_equal(kind_of(s, &timed), BUSY);
    assert_string_equal(kind_of(s, &served), BUSY);
}

static void what_is_left_out_is_named_and_can_be_brought_back(void **state)
{
    struct scene *s = *state;
    struct habit reader = { "t", "a/In.run;" READ, ACTIVITY_NETWORK, 1, .peer = CLIENT };
    play(s, EVENT_WALL, &reader);
    play(s, EVENT_WALL, &reader);
    play(s, EVENT_WALL, &(struct habit){ "t", "a/Tick.run;" SLEEP, ACTIVITY_SLEEP, .waits = 1 });
    scene_analyse(s);
    assert_non_null(scene_finding(s, "Every thread was idle."));
    const struct finding *note =
        scene_finding(s, "a connection with no traffic, in In.run (200 s, 2 threads); a wait at "
                         "the top of a loop, in Tick.run (100");
    assert_true(note && note->brief);

    s->options.busy = (struct pattern_list){ { "Tick.run" }, 1 };
    assert_int_equal(scene_analyse(s)->threads.causes[CAUSE_SLEEP].ns, MS(99990));
}

static void run_leads_with_a_main_thread_that_does_the_job(void **state)
{
    struct scene *s = *state;
    s->p->launched = true;
    thread_id main = scene_thread(s, "main");
    scene_event(s, EVENT_WALL, main, 0, 30000, ACTIVITY_RUNNING, "a/M.main;a/M.compile");
    scene_event(s, EVENT_WALL, main, 30000, 70000, ACTIVITY_PARK,
                "a/M.main;a/M.test;java/lang/ProcessImpl.waitFor");
    scene_event(s, EVENT_WALL, scene_thread(s, "other"), 0, 99000, ACTIVITY_LOCK, "a/O.run");
    const struct finding *findings = scene_analyse(s)->findings.list.items;
    assert_string_equal(findings[0].text, "The main thread spent 100 s during 100 s:");
    assert_non_null(strstr(findings[1].text, "(70%), in a.M.test (waiting for a child process)"));
}

static void run_does_not_lead_with_a_main_thread_that_has_retired(void **state)
{
    struct scene *s = *state;
    s->p->launched = true;
    thread_id main = scene_thread(s, "main");
    scene_event(s, EVENT_WALL, main, 0, 20000, ACTIVITY_RUNNING, "a/M.main;a/M.start");
    scene_event(s, EVENT_WALL, main, 20000, 79900, ACTIVITY_PARK, "a/M.main;" LATCH);
    scene_event(s, EVENT_WALL, scene_thread(s, "other"), 0, 99000, ACTIVITY_LOCK, "a/O.run");
    assert_non_null(strstr(scene_analyse(s)->findings.list.items[1].text, "a.O.run"));
    assert_null(scene_finding(s, "The main thread"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(idle_is_told_from_stuck_with_either_event),
        SCENE_TEST(a_stuck_worker_stands_out_from_its_idle_fellows),
        SCENE_TEST(a_consumers_sleep_is_its_work),
        SCENE_TEST(a_thread_that_sleeps_once_and_ends_has_no_loop),
        SCENE_TEST(a_task_that_ends_is_no_loop),
        SCENE_TEST(a_wait_in_a_request_or_a_timed_call_is_never_idle),
        SCENE_TEST(what_is_left_out_is_named_and_can_be_brought_back),
        SCENE_TEST(run_leads_with_a_main_thread_that_does_the_job),
        SCENE_TEST(run_does_not_lead_with_a_main_thread_that_has_retired),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
