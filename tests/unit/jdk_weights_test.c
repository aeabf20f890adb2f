#include "converters/jfr/jdk_weights.h"
#include "profile/accounting.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
    ROUNDS = 500
};

static const uint64_t PERIOD = 20 * NS_PER_MS;

/* As the JDK samples: in each period, the next few of the threads. Returns the corrected total. */
static uint64_t cpu_time(uint32_t threads, uint32_t per_round, uint64_t cpus, bool changes)
{
    struct profile *p = profile_new();
    struct track *cpu = profile_track(p, EVENT_CPU, "cpu");
    cpu->interval = PERIOD;
    for (uint32_t tid = 1; tid <= threads; tid++)
        profile_add_thread(p, tid, "worker");
    for (uint32_t i = 0; i < ROUNDS * per_round; i++)
        profile_add_event(
            p, cpu,
            &(struct event){ .time = NS_PER_S + i / per_round * PERIOD + i % per_round,
                             .weight = PERIOD,
                             .count = 1,
                             .thread = 1 + i % threads });
    assert_int_equal(correct_for_thread_limit(p, cpu, cpus), changes);
    uint64_t total = track_sums(cpu).weight;
    profile_free(p);
    return total;
}

static void assert_cpus_busy(uint64_t total, uint64_t cpus)
{
    assert_in_range(total, cpus * ROUNDS * PERIOD * 98 / 100, cpus * ROUNDS * PERIOD * 102 / 100);
}

static void threads_sampled_in_turn_get_all_their_time(void **state)
{
    (void)state;
    assert_cpus_busy(cpu_time(20, 5, 32, true), 20);
    assert_cpus_busy(cpu_time(7, 5, 0, true), 7);
}

static void they_get_no_more_than_the_machine_has(void **state)
{
    (void)state;
    assert_cpus_busy(cpu_time(20, 5, 8, true), 8);
}

static void a_pool_of_which_few_run_at_once_keeps_its_weights(void **state)
{
    (void)state;
    assert_int_equal(cpu_time(200, 4, 32, false), 4 * PERIOD * ROUNDS);
    assert_int_equal(cpu_time(5, 5, 32, false), 5 * PERIOD * ROUNDS);
}

/* Ten samples a second for ten seconds, in which the JVM used three of four CPUs. */
static uint64_t time_by_load(uint32_t threads, double machine, bool changes)
{
    struct profile *p = profile_new();
    struct track *cpu = profile_track(p, EVENT_CPU, "cpu");
    cpu->interval = PERIOD;
    for (uint32_t tid = 1; tid <= threads; tid++)
        profile_add_thread(p, tid, "worker");
    for (uint32_t i = 0; i < 100; i++)
        profile_add_event(p, cpu,
                          &(struct event){ .time = i * NS_PER_S / 10,
                                           .weight = PERIOD,
                                           .count = 1,
                                           .thread = 1 + i % threads });
    /* A JVM's first load is 0, and none covers the last second. */
    struct cpu_load loads[9] = { { .time = NS_PER_S } };
    for (size_t i = 1; i < ARRAY_SIZE(loads); i++)
        loads[i] = (struct cpu_load){ (10 - i) * NS_PER_S, 0.75, machine };
    assert_false(correct_for_thread_limit(p, cpu, 4));
    assert_int_equal(correct_by_load(p, cpu, loads, ARRAY_SIZE(loads), 4), changes);
    uint64_t total = track_sums(cpu).weight;
    profile_free(p);
    return total;
}

static void a_late_samplers_samples_share_the_time_that_was_used(void **state)
{
    (void)state;
    assert_cpus_busy(time_by_load(20, 1, true), 3);
    assert_int_equal(time_by_load(20, 0.8, false), 100 * PERIOD);
    assert_int_equal(time_by_load(5, 1, false), 100 * PERIOD);
}

static uint64_t allocated(struct first_samples *f, const uint64_t weights[3])
{
    struct profile *p = profile_new();
    struct track *alloc = profile_track(p, EVENT_ALLOC, "alloc");
    thread_id thread = profile_add_thread(p, 1, "main");
    p->threads.items[thread].serial = 9;
    for (uint64_t i = 3; i-- > 0;)
        profile_add_event(p, alloc,
                          &(struct event){ .time = i, .weight = weights[i], .thread = thread });
    first_samples_correct(f, p, alloc);
    uint64_t total = track_sums(alloc).weight;
    profile_free(p);
    return total;
}

static void only_a_threads_first_allocation_sample_loses_its_past(void **state)
{
    (void)state;
    const uint64_t weights[] = { 5000, 10, 10 };
    struct first_samples f = { 0 };
    assert_int_equal(allocated(&f, weights), 30);
    assert_int_equal(allocated(&f, weights), 5020); /* in the next chunk */
    assert_int_equal(f.dropped_bytes, 4990);
    first_samples_release(&f);

    assert_true(first_samples_exempt(&f, 9));
    assert_int_equal(allocated(&f, weights), 5020);
    first_samples_release(&f);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_sampled_in_turn_get_all_their_time),
        cmocka_unit_test(they_get_no_more_than_the_machine_has),
        cmocka_unit_test(a_pool_of_which_few_run_at_once_keeps_its_weights),
        cmocka_unit_test(a_late_samplers_samples_share_the_time_that_was_used),
        cmocka_unit_test(only_a_threads_first_allocation_sample_loses_its_past),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
