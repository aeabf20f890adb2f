/* A machine has cgroups of one version, so the files of both are written out here. */
#include "native/process/headroom.h"

#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

/* `files` has each name and then its text, and ends with NULL. */
static bool read_limit(bool unified, const char *const *files, struct limit *out)
{
    char folder[] = "/tmp/everytick-unit-XXXXXX";
    assert_non_null(mkdtemp(folder));
    struct cgroup group = { .fd = open(folder, O_PATH), .path = "/shop", .unified = unified };
    for (const char *const *file = files; *file; file += 2) {
        int fd = openat(group.fd, file[0], O_WRONLY | O_CREAT, 0600);
        assert_true(dprintf(fd, "%s\n", file[1]) > 0);
        close(fd);
    }
    bool limited = headroom_of_cgroup_memory(&group, out);
    for (const char *const *file = files; *file; file += 2)
        unlinkat(group.fd, *file, 0);
    close(group.fd);
    rmdir(folder);
    return limited;
}

static void version_2_counts_cache_but_not_tmpfs_as_free(void **state)
{
    (void)state;
    static const char STAT[] = "anon 500\nfile 450\nshmem 150\ninactive_file 200\n"
                               "active_file 100\nslab_reclaimable 20\nslab_unreclaimable 20";
    const char *const files[] = {
        "memory.max", "1000", "memory.current", "990", "memory.swap.max", "0", "memory.stat",
        STAT,         NULL
    };
    struct limit limit;
    assert_true(read_limit(true, files, &limit));
    assert_int_equal(limit.maximum, 1000);
    assert_int_equal(limit.free, 10 + 200 + 100 + 20);
    assert_string_equal(limit.name, "memory.max of cgroup /shop");
}

static void version_1_counts_the_cache_of_its_children(void **state)
{
    (void)state;
    static const char STAT[] = "cache 3\ninactive_file 1\nactive_file 2\ntotal_cache 450\n"
                               "total_inactive_file 200\ntotal_active_file 100";
    const char *const files[] = {
        "memory.limit_in_bytes", "1000", "memory.usage_in_bytes", "990", "memory.stat", STAT, NULL
    };
    struct limit limit;
    assert_true(read_limit(false, files, &limit));
    assert_int_equal(limit.free, 10 + 200 + 100);
}

static void a_group_over_its_limit_has_nothing_free(void **state)
{
    (void)state;
    const char *const files[] = { "memory.max", "1000", "memory.current", "1200", "memory.swap.max",
                                  "0",          NULL };
    struct limit limit;
    assert_true(read_limit(true, files, &limit));
    assert_int_equal(limit.free, 0);
}

static void statistics_that_do_not_add_up_are_stale(void **state)
{
    (void)state;
    const char *files[] = {
        "memory.max", "100000000",   "memory.current",
        "100000000",  "memory.stat", "anon 60000000\nactive_anon 60000000\ninactive_file 0",
        NULL
    };
    struct limit limit;
    assert_true(read_limit(true, files, &limit));
    assert_true(limit.stale);
    files[5] = "anon 60000000\nactive_anon 60000000\ninactive_file 39000000";
    assert_true(read_limit(true, files, &limit));
    assert_false(limit.stale);
}

static void no_limit_is_not_a_limit_of_zero(void **state)
{
    (void)state;
    const char *const unified[] = { "memory.max", "max", NULL };
    const char *const separate[] = { "memory.limit_in_bytes", "9223372036854771712", NULL };
    const char *const disabled[] = { NULL };
    struct limit limit;
    assert_false(read_limit(true, unified, &limit));
    assert_false(read_limit(false, separate, &limit));
    assert_false(read_limit(true, disabled, &limit));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_2_counts_cache_but_not_tmpfs_as_free),
        cmocka_unit_test(version_1_counts_the_cache_of_its_children),
        cmocka_unit_test(a_group_over_its_limit_has_nothing_free),
        cmocka_unit_test(statistics_that_do_not_add_up_are_stale),
        cmocka_unit_test(no_limit_is_not_a_limit_of_zero),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
