#include "profile/spans.h"
#include "tests/unit/random_profile.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

struct file {
    char *bytes;
    size_t size;
    size_t ends[4]; /* of its chunks */
};

static struct file record(uint64_t seed, size_t chunks, size_t events, bool forget)
{
    struct file file = { 0 };
    struct error err;
    struct jfr_writer *w;
    struct profile *p = profile_new();
    FILE *out = open_memstream(&file.bytes, &file.size);
    assert_int_equal(jfr_writer_new(out, &w, &err), 0);
    for (size_t i = 0; i < chunks; i++) {
        random_profile_grow(p, &seed, events);
        assert_int_equal(jfr_writer_chunk(w, p, i + 1 == chunks, forget, &err), 0);
        file.ends[i] = file.size;
    }
    jfr_writer_free(w);
    profile_free(p);
    fclose(out);
    return file;
}

static struct profile *original(uint64_t seed, size_t chunks, size_t events)
{
    struct profile *p = profile_new();
    while (chunks--)
        random_profile_grow(p, &seed, events);
    return p;
}

static struct profile *load(const char *bytes, size_t size)
{
    struct profile *p = NULL;
    struct error err;
    if (profile_from_bytes(bytes, size, &p, &err) < 0)
        fail_msg("%s", err.message);
    return p;
}

static size_t events_of(const struct profile *p)
{
    size_t count = 0;
    for (size_t i = 0; i < p->track_count; i++)
        count += p->tracks[i].events.count;
    return count;
}

static bool warns(const struct profile *p, const char *what, size_t offset)
{
    char wanted[128];
    snprintf(wanted, sizeof wanted, "%s offset %zu", what, offset);
    for (size_t i = 0; i < p->warnings.count; i++)
        if (strstr(profile_text(p, p->warnings.items[i]), wanted))
            return true;
    return false;
}

static void assert_same_reports(struct profile *a, struct profile *b, const struct options *options)
{
    for (enum output_format format = OUTPUT_TEXT; format <= OUTPUT_PPROF; format++) {
        if (format == OUTPUT_JFR)
            continue;
        size_t sizes[2];
        char *direct = profile_report(a, format, options, &sizes[0]);
        char *converted = profile_report(b, format, options, &sizes[1]);
        assert_int_equal(sizes[0], sizes[1]);
        assert_memory_equal(direct, converted, sizes[0]);
        free(direct);
        free(converted);
    }
}

static void everything_round_trips(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 16; seed++) {
        size_t chunks = 1 + seed % 4;
        struct file file = record(seed, chunks, 200, seed / 4 % 2);
        struct profile *direct = original(seed, chunks, 200);
        struct profile *read = load(file.bytes, file.size);
        char *wanted = profile_dump(direct);
        char *got = profile_dump(read);
        assert_string_equal(wanted, got);

        bool odd = seed % 3 == 0;
        struct options options = { .report = { .threads = odd, .annotate = odd, .lines = odd } };
        options.report.from =
            (struct time_bound){ odd ? BOUND_AFTER_START : BOUND_NONE, 300000000 };
        assert_same_reports(direct, read, &options);
        free(wanted);
        free(got);
        free(file.bytes);
        profile_free(direct);
        profile_free(read);
    }
}

static void a_large_profile_is_split_into_chunks(void **state)
{
    (void)state;
    struct profile *p = profile_new();
    struct track *track = profile_track(p, EVENT_CPU, "cpu");
    stack_id stack = 0;
    for (size_t depth = 1; depth <= 6000; depth++) {
        stack = profile_stack(p, stack, profile_mark(p, "[deep]"));
        profile_add_event(p, track, &(struct event){ .weight = 1, .count = 1, .stack = stack });
    }
    size_t size;
    char *bytes = profile_report(p, OUTPUT_JFR, &(struct options){ 0 }, &size);
    assert_non_null(memmem(bytes + 1, size - 1, "FLR\0\0\2", 6));
    struct profile *read = load(bytes, size);
    assert_false(read->partial);
    assert_int_equal(events_of(read), 6000);
    assert_int_equal(read->stacks.count, p->stacks.count);
    free(bytes);
    profile_free(p);
    profile_free(read);
}

static void a_cut_file_gives_all_before_the_cut(void **state)
{
    (void)state;
    struct file file = record(1, 2, 70, true);
    size_t most = 0;
    for (size_t size = 1; size < file.size; size += size + 60 < file.size ? 29 : 1) {
        struct profile *p;
        struct error err;
        if (profile_from_bytes(file.bytes, size, &p, &err) < 0) {
            assert_true(size < file.ends[0] && !most);
            continue;
        }
        assert_true(p->partial && warns(p, "at", size));
        assert_in_range(events_of(p), size < file.ends[0] ? most : max_u64(most, 70), 140);
        most = events_of(p);
        profile_free(p);
    }
    assert_int_equal(most, 140);
    free(file.bytes);
}

static void a_missing_chunk_makes_it_partial(void **state)
{
    (void)state;
    struct file file = record(2, 3, 70, true);
    struct profile *p = load(file.bytes, file.ends[1]);
    assert_true(p->partial && warns(p, "no last chunk, and ends at", file.ends[1]));
    assert_int_equal(events_of(p), 140);
    profile_free(p);

    memmove(file.bytes + file.ends[0], file.bytes + file.ends[1], file.size - file.ends[1]);
    p = load(file.bytes, file.size - (file.ends[1] - file.ends[0]));
    assert_true(p->partial && warns(p, "missing before", file.ends[0]));
    assert_int_equal(events_of(p), 140);
    profile_free(p);
    free(file.bytes);
}

/* Whichever byte of the middle chunk changes, the others are read, and no change goes unsaid. */
static void damage_is_never_silent(void **state)
{
    (void)state;
    struct file file = record(3, 3, 70, true);
    struct profile *whole = load(file.bytes, file.size);
    char *wanted = profile_dump(whole);
    for (size_t at = file.ends[0]; at < file.ends[1]; at += at < file.ends[0] + 68 ? 1 : 19) {
        file.bytes[at] ^= 1 << at % 8;
        struct profile *p = load(file.bytes, file.size);
        file.bytes[at] ^= 1 << at % 8;
        assert_true(events_of(p) >= 140);
        char *got = p->partial ? NULL : profile_dump(p);
        if (got && strcmp(got, wanted) != 0)
            fail_msg("a change at %zu of the chunk went unnoticed", at - file.ends[0]);
        free(got);
        profile_free(p);
    }
    free(wanted);
    free(file.bytes);
    profile_free(whole);
}

static void joined_recordings_add_up(void **state)
{
    (void)state;
    struct file file = record(4, 2, 70, true);
    char *twice = malloc(2 * file.size);
    memcpy(mempcpy(twice, file.bytes, file.size), file.bytes, file.size);
    struct profile *one = load(file.bytes, file.size);
    struct profile *two = load(twice, 2 * file.size);
    assert_false(two->partial);
    assert_int_equal(events_of(two), 280);
    assert_int_equal(two->threads.count, one->threads.count);
    assert_int_equal(two->tracks[0].accounting.compared, 2 * one->tracks[0].accounting.compared);
    assert_int_equal(two->spans->methods.items[0].count, 2 * one->spans->methods.items[0].count);
    free(twice);
    free(file.bytes);
    profile_free(one);
    profile_free(two);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(everything_round_trips),
        cmocka_unit_test(a_large_profile_is_split_into_chunks),
        cmocka_unit_test(a_cut_file_gives_all_before_the_cut),
        cmocka_unit_test(a_missing_chunk_makes_it_partial),
        cmocka_unit_test(damage_is_never_silent),
        cmocka_unit_test(joined_recordings_add_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
