#include "profile/merge.h"
#include "profile/served_limit.h"
#include "profile/totals.h"
#include "tests/unit/random_profile.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#define EPOCH (1772366400 * NS_PER_S)

/* One second of a JVM's recording. Its one thread has the JVM's pid. */
static struct profile *chunk_of(uint32_t pid, uint64_t second)
{
    struct profile *p = profile_new();
    p->pid = pid;
    p->recording_id = pid;
    p->start = EPOCH + second * NS_PER_S;
    p->end = p->start + NS_PER_S;
    thread_id thread = profile_add_thread(p, pid, "worker");
    p->threads.items[thread].serial = 1;
    p->served[SERVED_PROBE].recorded = true;
    return p;
}

/* The legs have their request's times, by which expect_whole() knows them. */
static struct request request_with_legs(struct profile *p, const char *endpoint, uint64_t path,
                                        uint64_t time, uint64_t duration, size_t legs)
{
    while (legs--)
        assert_true(ARRAY_PUSH(p->served[SERVED_PROBE].legs,
                               (struct leg){ path, time, time, time + duration, .thread = 1 }));
    int index = profile_endpoint(p, SERVED_PROBE, endpoint);
    return (struct request){ time,        duration,   .path = path, .endpoint = (uint32_t)index,
                             .weight = 1, .reader = 1 };
}

static void serve(struct profile *p, const char *endpoint, uint64_t path, uint64_t duration,
                  size_t legs)
{
    struct served_set *set = &p->served[SERVED_PROBE];
    struct request r = request_with_legs(p, endpoint, path, p->start + path, duration, legs);
    span_method_count(&set->endpoints.items[r.endpoint], duration, 1);
    assert_true(ARRAY_PUSH(set->kept, r));
}

static void list_open(struct profile *p, uint64_t path, uint64_t age, uint64_t unlisted)
{
    struct served_set *set = &p->served[SERVED_PROBE];
    struct request r = request_with_legs(p, "GET /stuck", path, p->end - age, age, 1);
    assert_true(ARRAY_PUSH(set->open, r));
    set->open_time = p->end;
    set->open_count += 1 + unlisted;
}

/* Frees all but the first, which it returns with the others added. */
static struct profile *merged(struct profile **chunks, size_t count)
{
    struct error err;
    struct merger *m = merger_new(chunks[0]);
    for (size_t i = 1; i < count; i++) {
        assert_int_equal(merger_add(m, chunks[i], &err), 0);
        profile_free(chunks[i]);
    }
    merger_free(m);
    return chunks[0];
}

static void expect_legs(const struct served_set *set, const struct request *r, size_t legs)
{
    for (const struct leg *leg = set->legs.items; leg < set->legs.items + set->legs.count; leg++) {
        if (leg->path != r->path)
            continue;
        assert_int_equal(leg->end, r->time + r->duration);
        assert_int_equal(leg->thread, r->reader);
        legs--;
    }
    assert_int_equal(legs, 0);
}

/* Every request has so many legs, all its own, and there are no others. Checks a sample of many. */
static void expect_whole(const struct served_set *set, size_t legs)
{
    assert_int_equal(set->legs.count, legs * (set->kept.count + set->open.count));
    for (size_t i = 0; i < set->kept.count; i += 1 + set->kept.count / 50)
        expect_legs(set, &set->kept.items[i], legs);
    for (size_t i = 0; i < set->open.count; i++)
        expect_legs(set, &set->open.items[i], legs);
}

static void equal_paths_of_two_jvms_stay_apart(void **state)
{
    (void)state;
    struct profile *chunks[] = { chunk_of(41, 0), chunk_of(42, 0), chunk_of(41, 1) };
    serve(chunks[0], "GET /a", 2, 100, 2);
    serve(chunks[1], "GET /b", 2, 200, 2);
    serve(chunks[1], "GET /a", 1, 300, 2);
    serve(chunks[2], "GET /a", 1, 400, 2);
    struct profile *p = merged(chunks, ARRAY_SIZE(chunks));
    const struct served_set *set = &p->served[SERVED_PROBE];
    assert_int_equal(set->kept.count, 4);
    expect_whole(set, 2);
    assert_int_equal(set->endpoints.items[0].count, 3);
    assert_int_equal(set->endpoints.items[0].total_ns, 800);
    for (size_t i = 0; i < set->kept.count; i++)
        assert_int_equal(p->jvms.items[set->kept.items[i].jvm].pid,
                         thread_at(p, set->kept.items[i].reader)->tid);
    assert_false(p->served[SERVED_SOCKET].recorded);
    profile_free(p);
}

static void each_jvm_has_its_latest_list_in_any_order(void **state)
{
    (void)state;
    for (size_t first = 0; first < 4; first++) {
        struct profile *c[] = { chunk_of(41, 0), chunk_of(42, 0), chunk_of(41, 1),
                                chunk_of(41, 2) };
        list_open(c[0], 7, 100, 50);
        list_open(c[1], 7, 200, 3);
        serve(c[2], "GET /stuck", 7, 5000, 1);
        list_open(c[3], 8, 300, 10);
        struct profile *order[4];
        for (size_t i = 0; i < 4; i++)
            order[i] = c[(first + i) % 4];
        struct profile *p = merged(order, 4);
        const struct served_set *set = &p->served[SERVED_PROBE];
        assert_int_equal(set->open.count, 2);
        assert_int_equal(set->open.items[0].duration + set->open.items[1].duration, 500);
        assert_int_equal(set->open_count, 15);
        assert_int_equal(set->open_time, EPOCH + 3 * NS_PER_S);
        assert_int_equal(set->kept.count, 1);
        expect_whole(set, 1);
        profile_free(p);
    }
}

static void an_empty_list_replaces_one_too(void **state)
{
    (void)state;
    struct profile *chunks[] = { chunk_of(41, 0), chunk_of(41, 1) };
    list_open(chunks[0], 7, 100, 2);
    chunks[1]->served[SERVED_PROBE].open_time = chunks[1]->end;
    struct profile *p = merged(chunks, 2);
    assert_int_equal(p->served[SERVED_PROBE].open_count, 0);
    assert_int_equal(p->served[SERVED_PROBE].legs.count, 0);
    profile_free(p);
}

static void endpoints_are_bounded_and_their_counts_exact(void **state)
{
    (void)state;
    struct profile *chunks[3];
    for (size_t c = 0; c < 3; c++) {
        chunks[c] = chunk_of(41, c);
        for (size_t i = 0; i < 300; i++) {
            char name[32];
            snprintf(name, sizeof name, "GET /%zu/%zu", c, i);
            serve(chunks[c], name, 1 + i, 1000, 0);
        }
        serve(chunks[c], "GET /0/0", 999, 1000, 0);
    }
    struct profile *p = merged(chunks, 3);
    const struct served_set *set = &p->served[SERVED_PROBE];
    assert_int_equal(set->endpoints.count, MAX_ENDPOINTS + 1);
    assert_string_equal(profile_text(p, set->endpoints.items[MAX_ENDPOINTS].name), OTHER_ENDPOINTS);
    uint64_t count = 0;
    for (size_t i = 0; i < set->endpoints.count; i++)
        count += set->endpoints.items[i].count;
    assert_int_equal(count, 903);
    profile_free(p);
}

static void a_window_has_what_began_or_was_open_in_it(void **state)
{
    (void)state;
    struct profile *chunks[] = { chunk_of(41, 0), chunk_of(41, 1), chunk_of(41, 2) };
    for (size_t i = 0; i < 3; i++)
        serve(chunks[i], "GET /a", 1, 2 * NS_PER_S + i, 1);
    chunks[1]->served[SERVED_PROBE].kept.items[0].weight = 4;
    list_open(chunks[2], 2, 3 * NS_PER_S, 5);
    list_open(chunks[2], 3, NS_PER_MS, 0);
    struct profile *all = merged(chunks, 3);
    struct options options = { .format = OUTPUT_JFR,
                               .report = { .from = { BOUND_AFTER_START, NS_PER_S },
                                           .to = { BOUND_AFTER_START, 2 * NS_PER_S } } };
    size_t size;
    char *file = profile_report(all, OUTPUT_JFR, &options, &size);
    struct profile *p;
    struct error err;
    assert_int_equal(profile_from_bytes(file, size, &p, &err), 0);
    const struct served_set *set = &p->served[SERVED_PROBE];
    assert_int_equal(set->kept.count, 1);
    assert_int_equal(set->endpoints.items[0].count, 4);
    assert_int_equal(set->endpoints.items[0].max_ns, 2 * NS_PER_S + 1);
    assert_int_equal(set->open_count, 1);
    assert_int_equal(set->open.items[0].duration, 3 * NS_PER_S);
    expect_whole(set, 1);
    free(file);
    profile_free(p);
    profile_free(all);
}

static void thinning_keeps_the_slowest_whole_and_the_count_fair(void **state)
{
    (void)state;
    const uint64_t requests = 400000, slow_every = 1000;
    for (size_t legs = 1; legs <= 8; legs += 7) {
        struct profile *p = chunk_of(41, 0);
        struct served_set *set = &p->served[SERVED_PROBE];
        for (uint64_t i = 1; i <= requests; i++) {
            uint64_t duration = i % slow_every ? NS_PER_MS + hash_mix(i, 1) % NS_PER_MS : NS_PER_S;
            serve(p, i % 3 ? "GET /a" : "GET /b", i, duration, legs);
            served_limit(set);
            assert_true(set->kept.count <= MAX_KEPT_REQUESTS && set->legs.count <= MAX_KEPT_LEGS);
        }
        uint64_t weight = 0, slow = 0;
        for (size_t i = 0; i < set->kept.count; i++) {
            weight += set->kept.items[i].weight;
            slow += set->kept.items[i].duration == NS_PER_S && set->kept.items[i].weight == 1;
        }
        assert_in_range(weight, requests / 100 * 98, requests / 100 * 102);
        assert_int_equal(slow, requests / slow_every);
        assert_int_equal(set->lost, 0);
        expect_whole(set, legs);
        profile_free(p);
    }
}

static void what_cannot_be_thinned_is_counted_as_lost(void **state)
{
    (void)state;
    struct profile *p = chunk_of(41, 0);
    struct served_set *set = &p->served[SERVED_PROBE];
    for (uint64_t i = 1; i <= 6; i++)
        serve(p, "GET /a", i, i * NS_PER_MS, MAX_KEPT_LEGS / 4);
    served_limit(set);
    assert_int_equal(set->kept.count, 3);
    assert_int_equal(set->lost, 3);
    assert_int_equal(set->kept.items[0].duration, 6 * NS_PER_MS);
    expect_whole(set, MAX_KEPT_LEGS / 4);
    profile_free(p);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_paths_of_two_jvms_stay_apart),
        cmocka_unit_test(each_jvm_has_its_latest_list_in_any_order),
        cmocka_unit_test(an_empty_list_replaces_one_too),
        cmocka_unit_test(endpoints_are_bounded_and_their_counts_exact),
        cmocka_unit_test(a_window_has_what_began_or_was_open_in_it),
        cmocka_unit_test(thinning_keeps_the_slowest_whole_and_the_count_fair),
        cmocka_unit_test(what_cannot_be_thinned_is_counted_as_lost),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
