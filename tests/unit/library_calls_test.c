/* The words for what a library was doing below the application's code. */
#include "tests/unit/scene.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define JUC "java/util/concurrent/"
#define PARK JUC "locks/LockSupport.park;jdk/internal/misc/Unsafe.park"
#define READ "sun/nio/ch/NioSocketImpl.read;poll"
#define HIKARI "com/zaxxer/hikari/pool/HikariPool.getConnection;"
#define HTTP_CLIENT "org/apache/http/impl/client/CloseableHttpClient.execute;"
#define QUERY "org/postgresql/core/v3/QueryExecutorImpl.execute;"

static void the_most_telling_call_below_the_application_gives_the_words(void **state)
{
    static const struct {
        const char *frames, *words;
    } cases[] = {
        { "a/Orders.place;" HIKARI "com/zaxxer/hikari/util/ConcurrentBag.borrow;" JUC
          "SynchronousQueue.poll;" PARK,
          "for a pooled connection" },
        { "a/Orders.place;" QUERY READ, "for a database query" },
        { "a/Orders.place;org/apache/commons/pool2/impl/GenericObjectPool.borrowObject;"
          "org/postgresql/core/v3/ConnectionFactoryImpl.openConnectionImpl;" QUERY READ,
          "for a new database connection" },
        { "a/Orders.place;" HTTP_CLIENT READ, "for an HTTP call" },
        { "a/Orders.place;" HTTP_CLIENT "java/net/InetAddress.getAllByName0;getaddrinfo",
          "for a DNS lookup" },
        { "a/Orders.place;jdk/internal/net/http/HttpClientImpl.send;" JUC
          "CompletableFuture.get;" PARK,
          "for an HTTP call" },
        { "a/Orders.place;" JUC "CompletableFuture.join;" PARK, "for a future" },
        { "a/Orders.place;ch/qos/logback/core/UnsynchronizedAppenderBase.doAppend;" JUC
          "ArrayBlockingQueue.put;" PARK,
          "for a log write" },
        { "a/Orders.place;sun/nio/ch/FileChannelImpl.force;fdatasync", "for fsync" },
        { "a/Orders.place;org/apache/activemq/usage/MemoryUsage.waitForSpace;" PARK,
          "for the broker's flow control" },
        { "a/Shop.main;" JUC "ForkJoinTask.invoke;a/Orders.place;" PARK, NULL },
        { "a/Orders.place;" JUC "FutureTask.getOrElse;" PARK, NULL },
    };
    struct scene *s = *state;
    stack_id stacks[ARRAY_SIZE(cases)];
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        stacks[i] = scene_stack(s, cases[i].frames);
    const struct stack_facts *facts = scene_analyse(s)->facts;
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        const char *words = stack_waits_for(facts, stacks[i]);
        assert_string_equal(words ? words : "", cases[i].words ? cases[i].words : "");
        const struct frame *site = stack_leaf(s->p, stack_site(facts, stacks[i]));
        assert_string_equal(profile_text(s->p, site->name), "place");
    }
}

static void add_wait(struct scene *s, double ms, uint32_t line, const char *library_class)
{
    struct profile *p = s->p;
    struct frame place = { profile_string(p, "a/Orders"), profile_string(p, "place"), .line = line,
                           .type = FRAME_JAVA };
    struct frame call = { profile_string(p, library_class), profile_string(p, "get"),
                          .type = FRAME_JAVA };
    stack_id stack = profile_stack(p, 0, profile_frame(p, place));
    stack = profile_stack(p, stack, profile_frame(p, call));
    thread_id t = scene_thread(s, "worker");
    scene_event(s, EVENT_OFFCPU, t, 0, ms, ACTIVITY_PARK, "")->stack = stack;
}

static void the_line_and_the_words_are_given_only_where_they_hold_most_of_the_time(void **state)
{
    struct scene *s = *state;
    add_wait(s, 900, 31, JUC "FutureTask");
    add_wait(s, 100, 40, "java/lang/Other");
    scene_analyse(s);
    assert_non_null(scene_finding(s, "in a.Orders.place:31 (waiting for a future)."));
    add_wait(s, 800, 35, JUC "FutureTask");
    scene_analyse(s);
    assert_non_null(scene_finding(s, "in a.Orders.place (waiting for a future)."));
    add_wait(s, 1500, 40, "java/lang/Other");
    scene_analyse(s);
    assert_non_null(scene_finding(s, "in a.Orders.place."));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(the_most_telling_call_below_the_application_gives_the_words),
        SCENE_TEST(the_line_and_the_words_are_given_only_where_they_hold_most_of_the_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
