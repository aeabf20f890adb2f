#include "common/error.h"
#include "common/pass_fd.h"
#include "common/rate_limit.h"
#include "common/search.h"
#include "common/text/date.h"
#include "common/text/glob.h"
#include "common/text/printable.h"
#include "common/text/suggest.h"
#include "common/text/text.h"
#include "common/text/utf8.h"

#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cmocka.h>

#define JAVA_SMILE "\xed\xa0\xbd\xed\xb8\x80"
#define SMILE "\xf0\x9f\x98\x80"

static void text_is_built_and_a_cut_shows(void **state)
{
    (void)state;
    struct text text = { 0 };
    text_add_item(&text, ", ", "%d", 1);
    text_add_item(&text, ", ", "%s", "two");
    text_add(&text, "!");
    assert_string_equal(text.chars, "1, two!");
    for (int i = 0; i < 2000; i++)
        text_add(&text, SMILE);
    assert_int_equal(text.length, strlen(text.chars));
    assert_string_equal(strchr(text.chars, '.') - 4, SMILE "....");
    text_clear(&text);
    assert_string_equal(text.chars, "");
}

static void an_error_grows_at_both_ends(void **state)
{
    (void)state;
    struct error err;
    error_set(&err, -ENOENT, "cannot open");
    error_append(&err, "; try %s", "again");
    assert_int_equal(error_prefix(&err, -EIO, "%s: ", "a.jfr"), -EIO);
    assert_string_equal(err.message, "a.jfr: cannot open: No such file or directory; try again");
}

static void assert_printable(const char *text, size_t size, enum printable_lines lines,
                             const char *expected)
{
    char buffer[64];
    (void)snprintf(buffer, size, "%s", text);
    for (int pass = 0; pass < 2; pass++) {
        assert_int_equal(text_make_printable(buffer, size, lines), strlen(expected));
        assert_string_equal(buffer, expected);
    }
}

static void harmful_bytes_are_escaped(void **state)
{
    (void)state;
    assert_printable("a\033[2J\n", 64, ONE_LINE, "a\\x1b[2J\\x0a");
    assert_printable("a\r\nb", 64, MANY_LINES, "a\\x0d\nb");
    assert_printable("\xc3\xa9" JAVA_SMILE, 64, ONE_LINE, "\xc3\xa9" SMILE);
    assert_printable("\xc2\x9b\xff\xc0\x80", 64, ONE_LINE, "\\xc2\\x9b\\xff\\xc0\\x80");
    assert_printable("\xed\xa0\xbd!\xe2\x82", 64, ONE_LINE, "\\xed\\xa0\\xbd!\\xe2\\x82");
    assert_printable("\xf4\x90\x80\x81", 64, ONE_LINE, "\\xf4\\x90\\x80\\x81");
    assert_printable("\tabcdef", 8, ONE_LINE, "\\x09abc");
    assert_printable("abcd\t", 8, ONE_LINE, "abcd");
    assert_printable("", 1, ONE_LINE, "");
}

static void surrogate_pairs_are_joined(void **state)
{
    (void)state;
    char text[] = "a" JAVA_SMILE "\xff" JAVA_SMILE;
    assert_int_equal(utf8_from_java(text, text, sizeof text - 2), 11);
    assert_string_equal(text, "a" SMILE "\xff\xed\xa0\xbd\xed\xb8");
}

static bool matches(const char *pattern, const char *name, enum glob_dialect dialect)
{
    return glob_matches(pattern, strlen(pattern), name, dialect);
}

static void globs_know_only_stars(void **state)
{
    (void)state;
    assert_true(matches("java.*Map.get*", "java/util/HashMap.get", GLOB_FRAMES));
    assert_true(matches("a/b", "a.b", GLOB_FRAMES));
    assert_true(matches("byte[]", "byte[]", GLOB_FRAMES));
    assert_true(matches("Map.Entry", "Map$Entry", GLOB_CLASSES));
    assert_false(matches("Map.Entry", "Map$Entry", GLOB_FRAMES));
    assert_false(matches("*ab", "aba", GLOB_FRAMES));
    assert_false(matches("a?", "ab", GLOB_FRAMES));
    assert_true(glob_matches("a*.run", 2, "abc", GLOB_CLASSES));
}

static void the_nearest_name_is_suggested(void **state)
{
    (void)state;
    assert_int_equal(edit_distance("kitten", "SITTING", 9), 3);
    assert_int_equal(edit_distance("kitten", "sitting", 2), 2);
    assert_int_equal(edit_distance("wlal", "wall", 2), 1);
    assert_int_equal(edit_distance("", "abc", 9), 3);
    struct suggestion near = { .typed = "aloc" };
    suggestion_consider(&near, "wall");
    assert_null(near.best);
    suggestion_consider(&near, "alloc");
    suggestion_consider(&near, "bloc");
    assert_string_equal(near.best, "alloc");
}

static uint64_t typed_date_ms(const char *text)
{
    uint64_t ns;
    return date_parse_local(text, &ns) ? ns / NS_PER_MS : 0;
}

static void typed_dates_are_local_and_never_guessed(void **state)
{
    (void)state;
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    assert_int_equal(typed_date_ms("2026-03-01T13:00:01.25"), 1772366401250);
    assert_int_equal(typed_date_ms("2026-07-01 14:00"), 1782907200000);
    assert_int_equal(typed_date_ms("2026-3-1 12:00:01 +0000"), 1772366401000);
    assert_int_equal(typed_date_ms("1970-01-01T00:01Z"), 60000);
    assert_int_equal(typed_date_ms("1970-01-01T00:01+01:00"), 0);
    assert_int_equal(typed_date_ms("01/03/2026 12:00"), 0);
    assert_int_equal(typed_date_ms("2026-02-30T12:00"), 0);
    assert_int_equal(typed_date_ms("2026-03-01"), 0);
}

static void binary_search_agrees_with_counting(void **state)
{
    (void)state;
    static const int sorted[] = { 1, 3, 3, 3, 5, 8, 8 };
    for (size_t count = 0; count <= ARRAY_SIZE(sorted); count++) {
        for (int key = 0; key < 10; key++) {
            size_t below = 0;
            for (size_t i = 0; i < count; i++)
                below += sorted[i] < key;
            assert_int_equal(PARTITION_POINT(i, count, sorted[i] < key), below);
        }
    }
}

static int take_all(struct rate_limit *limit)
{
    int taken = 0;
    for (int i = 0; i < 1000; i++)
        taken += rate_limit_take(limit);
    return taken;
}

static void a_cap_refills_with_time(void **state)
{
    (void)state;
    struct rate_limit limit;
    rate_limit_start(&limit, 100, 0);
    assert_int_equal(take_all(&limit), 100);
    rate_limit_refill(&limit, NS_PER_S / 4);
    assert_int_equal(take_all(&limit), 25);
    rate_limit_refill(&limit, 60 * NS_PER_S);
    assert_int_equal(take_all(&limit), 100);
}

static void a_threshold_settles_at_the_rate(void **state)
{
    (void)state;
    struct rate_limit limit;
    rate_limit_start(&limit, 100, 0);
    uint64_t threshold = 10;
    for (uint64_t second = 1; second <= 20; second++) {
        for (uint64_t i = 0; second <= 5 && i < 200000 / threshold; i++)
            rate_limit_count(&limit);
        double load = rate_limit_end_window(&limit, second * NS_PER_S);
        threshold = rate_limit_steer(threshold, load, 10, UINT64_MAX);
        if (second == 5)
            assert_in_range(threshold, 1950, 2050);
    }
    assert_int_equal(threshold, 10);
    assert_int_equal(rate_limit_steer(10, 5, 1, 30), 30);
}

static void a_descriptor_travels_with_its_message(void **state)
{
    (void)state;
    int ends[2], passed[2], fd;
    char byte;
    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) | pipe(passed), 0);
    assert_int_equal(send_with_fd(ends[0], "a", 1, passed[1], 0), 1);
    assert_int_equal(send_with_fd(ends[0], "b", 1, -1, 0), 1);

    assert_int_equal(receive_with_fd(ends[1], &byte, 1, &fd, 0), 1);
    assert_int_equal(fcntl(fd, F_GETFD), FD_CLOEXEC);
    assert_int_equal(write(fd, "c", 1), 1);
    assert_int_equal(read(passed[0], &byte, 1), 1);
    assert_int_equal(byte, 'c');
    close(fd);
    assert_int_equal(receive_with_fd(ends[1], &byte, 1, &fd, 0), 1);
    assert_int_equal(fd, -1);
    assert_int_equal(receive_with_fd(ends[1], &byte, 1, &fd, MSG_DONTWAIT), -EAGAIN);
    close(ends[1]);
    assert_int_equal(send_with_fd(ends[0], "a", 1, -1, 0), -EPIPE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_is_built_and_a_cut_shows),
        cmocka_unit_test(an_error_grows_at_both_ends),
        cmocka_unit_test(harmful_bytes_are_escaped),
        cmocka_unit_test(surrogate_pairs_are_joined),
        cmocka_unit_test(globs_know_only_stars),
        cmocka_unit_test(the_nearest_name_is_suggested),
        cmocka_unit_test(typed_dates_are_local_and_never_guessed),
        cmocka_unit_test(binary_search_agrees_with_counting),
        cmocka_unit_test(a_cap_refills_with_time),
        cmocka_unit_test(a_threshold_settles_at_the_rate),
        cmocka_unit_test(a_descriptor_travels_with_its_message),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
