/* Fails each allocation of an analysis in turn. Under the sanitizers, this also finds its leaks. */
#include "profile/totals.h"
#include "tests/unit/scene.h"

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

static long allocations_left = -1;

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *old, size_t size);

static bool fails_now(void)
{
    bool fails = allocations_left >= 0 && allocations_left-- == 0;
    if (fails)
        errno = ENOMEM;
    return fails;
}

void *__wrap_malloc(size_t size)
{
    return fails_now() ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size)
{
    return fails_now() ? NULL : __real_calloc(count, size);
}

void *__wrap_realloc(void *old, size_t size)
{
    return fails_now() ? NULL : __real_realloc(old, size);
}

static void a_failed_allocation_fails_the_analysis(void **state)
{
    static const char csv[] = "timeStamp,elapsed,label\n1772366400010,100,home\n1,1,bad\n";
    char path[] = "/tmp/everytick-requests-XXXXXX";
    int fd = mkstemp(path);
    assert_int_equal(write(fd, csv, strlen(csv)), strlen(csv));
    close(fd);

    struct scene *s = *state;
    thread_id t = scene_thread(s, "worker");
    scene_call(s, t, 0, 100);
    scene_cpu(s, t, 1, 1, "a/Shop.order");
    scene_event(s, EVENT_OFFCPU, t, 10, 20, ACTIVITY_LOCK, "a/Shop.order")->waker = t;
    scene_event(s, EVENT_OFFCPU, t, 31, 0.5, ACTIVITY_DISK, "a/Shop.order")->weight = MS(1);
    scene_event(s, EVENT_ALLOC, t, 2, 0, ACTIVITY_RUNNING, "a/Shop.order")->weight = 1;
    scene_pause(s, 40, 50);
    s->options.requests = path;
    for (enum served_source source = 0; source < SERVED_SOURCE_COUNT; source++) {
        struct served_set *set = &s->p->served[source];
        struct request request = { SCENE_START, MS(100), .path = 1, .reader = t, .writer = t };
        assert_int_equal(profile_endpoint(s->p, source, "GET /a"), 0);
        span_method_count(set->endpoints.items, request.duration, 1);
        assert_true(ARRAY_PUSH(set->kept, request));
        request.duration = MS(2000);
        assert_true(ARRAY_PUSH(set->open, request));
    }
    struct leg leg = { 1, SCENE_START, SCENE_START, SCENE_START + MS(100), .thread = t };
    assert_true(ARRAY_PUSH(s->p->served[SERVED_PROBE].legs, leg));

    long failing = 0;
    for (bool reached = true; reached; failing++) {
        struct analysis *a = NULL;
        struct error err;
        allocations_left = failing;
        int rc = analysis_new(s->p, &s->options, &a, &err);
        reached = allocations_left < 0;
        allocations_left = -1;
        assert_int_equal(rc, reached ? -ENOMEM : 0);
        s->p->out_of_memory = false;
        analysis_free(a);
    }
    unlink(path);
    assert_true(failing > 50);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_failed_allocation_fails_the_analysis),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
