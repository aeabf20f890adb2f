/* Which frames are the application's, and what --app, --idle and --busy change. */
#include "tests/unit/scene.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define ZOOKEEPER "org/apache/zookeeper/server/DataTree"
#define ACTIVEMQ "org/apache/activemq/broker/region/Queue"
#define JAVAC "com/sun/tools/javac/comp/Attr"
#define MAVEN "org.codehaus.plexus.classworlds.launcher.Launcher"
#define WORKER "java/util/concurrent/ThreadPoolExecutor.getTask;"

static void a_library_is_the_application_where_it_is_the_program(void **state)
{
    static const struct {
        const char *command, *class;
        enum origin origin;
    } cases[] = {
        { "org.apache.zookeeper.server.quorum.QuorumPeerMain", ZOOKEEPER, ORIGIN_APPLICATION },
        { "com.shop.Main", ZOOKEEPER, ORIGIN_FRAMEWORK },
        { "/usr/share/activemq/bin/activemq.jar", ACTIVEMQ, ORIGIN_APPLICATION },
        { "activemq-5.17.jar", ACTIVEMQ, ORIGIN_APPLICATION },
        { "activemq-client-demo.jar", ACTIVEMQ, ORIGIN_FRAMEWORK },
        { "activemq.jar", ZOOKEEPER, ORIGIN_FRAMEWORK },
        { MAVEN, "org/apache/maven/DefaultMaven", ORIGIN_APPLICATION },
        { MAVEN, "org/codehaus/plexus/DefaultPlexusContainer", ORIGIN_FRAMEWORK },
        { MAVEN, JAVAC, ORIGIN_FRAMEWORK },
        { "jdk.compiler/com.sun.tools.javac.Main", JAVAC, ORIGIN_APPLICATION },
        { "org.apache.catalina.startup.Bootstrap", "org/apache/catalina/Valve", ORIGIN_FRAMEWORK },
    };
    struct scene *s = *state;
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        s->p->command = profile_string(s->p, cases[i].command);
        assert_int_equal(class_origin(s->p, cases[i].class), cases[i].origin);
    }
}

static void app_replaces_the_guess(void **state)
{
    static const struct {
        const char *pattern, *site;
    } cases[] = {
        { "com.shop", "place" },       { "com/shop/*", "place" }, { "*.Orders", "place" },
        { "com.shop.Web.get", "get" }, { "com.sho", "read" },     { "org.hibernate", "load" },
        { "java.net.Socket", "read" },
    };
    struct scene *s = *state;
    stack_id stack = scene_stack(s, "com/shop/Web.get;com/shop/Orders$1.place;org/hibernate/Orm."
                                    "load;com/shopware/Db.read;java/net/Socket.connect");
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        s->options.app = (struct pattern_list){ { "com.other", cases[i].pattern }, 2 };
        const struct frame *site = stack_leaf(s->p, stack_site(scene_analyse(s)->facts, stack));
        assert_string_equal(profile_text(s->p, site->name), cases[i].site);
    }
}

static void idle_adds_to_the_rules_and_busy_overrides_both(void **state)
{
    static const struct {
        const char *frames;
        bool is_idle;
    } cases[] = {
        { "a/Loop.run;a/Loop.next;a/Slot.await", true },
        { "a/Loop.next;java/util/TimerThread.mainLoop;a/Slot.await", true },
        { "a/Loop.run;a/Slot.await", false },
        { WORKER "java/lang/Object.wait", true },
        { "a/Batch.run;" WORKER "java/lang/Object.wait", false },
        { "a/Loop.next;a/Batch.run", false },
    };
    struct scene *s = *state;
    s->options.idle = (struct pattern_list){ { "a.Loop.next" }, 1 };
    s->options.busy = (struct pattern_list){ { "a.Batch" }, 1 };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        stack_id stack = scene_stack(s, cases[i].frames);
        assert_int_equal(stack_is_idle(scene_analyse(s)->facts, stack), cases[i].is_idle);
        assert_int_equal(stack_waits_for_work(s->p, stack), cases[i].is_idle);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_library_is_the_application_where_it_is_the_program),
        SCENE_TEST(app_replaces_the_guess),
        SCENE_TEST(idle_adds_to_the_rules_and_busy_overrides_both),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
