/* Quotas and load, from saved files of both cgroup versions, and from readings that are made up. */
#include "native/process/cpu_times.h"
#include "recorder/session/throttle_meter.h"

#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

/* `files` has each name and then its text, and ends with NULL. What is open stays readable. */
static void add_cgroup(struct cgroup_quotas *quotas, const char *path, bool unified,
                       const char *const *files)
{
    char folder[] = "/tmp/everytick-unit-XXXXXX";
    assert_non_null(mkdtemp(folder));
    struct cgroup group = { .fd = open(folder, O_PATH), .path = path, .unified = unified };
    for (const char *const *file = files; *file; file += 2) {
        int fd = openat(group.fd, file[0], O_WRONLY | O_CREAT, 0600);
        assert_true(dprintf(fd, "%s\n", file[1]) > 0);
        close(fd);
    }
    cgroup_quotas_add(quotas, &group);
    for (const char *const *file = files; *file; file += 2)
        unlinkat(group.fd, *file, 0);
    close(group.fd);
    rmdir(folder);
}

#define FILES(...) ((const char *const[]){ __VA_ARGS__, NULL })

static void assert_counts(const struct cgroup_quota *quota)
{
    struct throttle_counts counts;
    assert_true(cgroup_quota_counts(quota, &counts));
    assert_int_equal(counts.periods, 120);
    assert_int_equal(counts.throttled_periods, 45);
    assert_int_equal(counts.throttled_ns, 3100 * NS_PER_MS);
}

static void version_2_puts_the_tightest_ancestor_first(void **state)
{
    (void)state;
    static const char STAT[] = "usage_usec 9000000\nuser_usec 8000000\nsystem_usec 1000000\n"
                               "core_sched.force_idle_usec 0\nnr_periods 120\nnr_throttled 45\n"
                               "throttled_usec 3100000\nnr_bursts 0\nburst_usec 0";
    struct cgroup_quotas quotas = { 0 };
    add_cgroup(&quotas, "/pods/shop/app", true, FILES("cpu.max", "100000 50000"));
    add_cgroup(&quotas, "/pods/shop", true, FILES("cpu.max", "150000 100000", "cpu.stat", STAT));
    add_cgroup(&quotas, "/pods", true, FILES("cpu.max", "max 100000"));
    add_cgroup(&quotas, "/", true, FILES("cpu.stat", "usage_usec 1"));
    assert_int_equal(quotas.count, 2);
    assert_string_equal(quotas.items[0].path, "/pods/shop");
    assert_int_equal(quotas.items[0].ns, 150 * NS_PER_MS);
    assert_int_equal(quotas.items[1].period_ns, 50 * NS_PER_MS);
    assert_counts(&quotas.items[0]);
    assert_false(cgroup_quota_counts(&quotas.items[1], &(struct throttle_counts){ 0 }));
    cgroup_quotas_close(&quotas);
}

static void version_1_counts_in_nanoseconds(void **state)
{
    (void)state;
    struct cgroup_quotas quotas = { 0 };
    add_cgroup(&quotas, "/shop", false,
               FILES("cpu.cfs_quota_us", "50000", "cpu.cfs_period_us", "100000", "cpu.stat",
                     "nr_periods 120\nnr_throttled 45\nthrottled_time 3100000000"));
    add_cgroup(&quotas, "/", false, FILES("cpu.cfs_quota_us", "-1", "cpu.cfs_period_us", "100000"));
    assert_int_equal(quotas.count, 1);
    assert_true(cgroup_quota_cpus(&quotas.items[0]) == 0.5);
    assert_counts(&quotas.items[0]);
    cgroup_quotas_close(&quotas);
}

static void only_the_jvms_cpus_count(void **state)
{
    (void)state;
    cpu_set_t allowed;
    CPU_ZERO(&allowed);
    CPU_SET(0, &allowed);
    CPU_SET(12, &allowed);
    struct cpu_times times =
        cpu_times_parse("cpu  9 9 9 900 9 9 9 9 0 0\ncpu0 1 1 1 100 20 1 1 3 0 0\n"
                        "cpu1 1 1 1 500 0 1 1 50 0 0\ncpu12 1 1 1 300 0 1 1 4 0 0\nintr 5 0\n",
                        &allowed, sizeof allowed);
    assert_int_equal(times.cpus, 2);
    assert_int_equal(times.idle_ns, 4200 * NS_PER_MS);
    assert_int_equal(times.stolen_ns, 70 * NS_PER_MS);
}

struct taken {
    struct throttle items[64];
    size_t count;
};

static void take(void *context, const struct throttle *throttle)
{
    struct taken *taken = context;
    assert_true(taken->count < ARRAY_SIZE(taken->items));
    taken->items[taken->count++] = *throttle;
}

/*
 * For three seconds, four threads use up a quota of 120 ms in the first 30 of every 100. So the
 * kernel counts 280 ms for each throttle of 70. A reader in the same cgroup is throttled too.
 */
static void check_meter(bool reader_is_throttled)
{
    static struct throttle_meter meter;
    meter = (struct throttle_meter){ 0 };
    struct taken taken = { 0 };
    for (uint64_t us = 1003000; us < 4030000; us += 10300) {
        if (reader_is_throttled && us % 100000 > 30000)
            us += 100000 - us % 100000 + 200;
        uint64_t periods = us / 100000;
        struct throttle_reading reading = {
            .time = us * NS_PER_US,
            .jvm_cpu_ns = (periods * 120000 + 4 * min_u64(us % 100000, 30000)) * NS_PER_US,
            .counts = { periods, periods, periods * 280 * NS_PER_MS },
        };
        throttle_meter_read(&meter, &reading,
                            (struct cpu_quota){ 120 * NS_PER_MS, 100 * NS_PER_MS, 0 }, 64, take,
                            &taken);
    }
    assert_int_equal(taken.count, 30);
    for (size_t i = 0; i < taken.count; i++) {
        const struct throttle *t = &taken.items[i];
        uint64_t end_ms = 1100 + 100 * i;
        assert_in_range(t->time / NS_PER_MS, end_ms - 70 - 11, end_ms - 70 + 11);
        assert_in_range((t->time + t->duration) / NS_PER_MS, end_ms, end_ms + 6);
        assert_in_range(t->jvm_ns / NS_PER_MS, 70, 170);
    }
}

static void a_throttle_is_placed_to_within_a_reading(void **state)
{
    (void)state;
    check_meter(false);
    check_meter(true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_2_puts_the_tightest_ancestor_first),
        cmocka_unit_test(version_1_counts_in_nanoseconds),
        cmocka_unit_test(only_the_jvms_cpus_count),
        cmocka_unit_test(a_throttle_is_placed_to_within_a_reading),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
