#include "converters/jfr/events.h"
#include "converters/jfr/writer.h"
#include "converters/load.h"
#include "profile/merge.h"
#include "profile/spans.h"
#include "tests/unit/random_profile.h"

#include <malloc.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

struct file {
    char *bytes;
    size_t size;
    size_t ends[4]; /* of its chunks */
};

/* The second `number` of a recording, which `seed` names. Its JVM has the pid 41 + seed. */
static struct profile *chunk_of(uint64_t seed, size_t number, size_t events)
{
    struct profile *p = profile_new();
    p->start = p->end = (1772366400 + 10 * seed + number) * NS_PER_S;
    p->pid = 41 + (uint32_t)seed;
    p->jvm_started = 7 + seed;
    p->recording_id = 1 + seed;
    p->chunk_id = hash_mix(p->recording_id << 32, 1 + number);
    p->command = profile_string(p, "Shop");
    uint64_t state = p->chunk_id;
    profile_stack(p, 0,
                  profile_frame(p, (struct frame){ .owner = profile_string(p, "[vdso]"),
                                                   .name = profile_string(p, "time"),
                                                   .type = FRAME_NATIVE }));
    random_profile_grow(p, &state, events);
    for (thread_id id = 1; id < p->threads.count; id++)
        p->threads.items[id].serial = 1 + (id + number) % 5;
    for (struct track *track = p->tracks; track < p->tracks + p->track_count; track++) {
        for (size_t i = 0; i < track->events.count; i += 3) {
            struct attributes attributes = { 0 };
            attributes.values[i % ATTRIBUTE_COUNT] = (string_id)(i % profile_string_count(p));
            track->events.items[i].attributes = profile_attributes(p, attributes);
        }
    }
    return p;
}

static struct file record(uint64_t seed, size_t chunks, size_t events)
{
    struct file file = { 0 };
    struct error err;
    struct jfr_writer *w;
    FILE *out = open_memstream(&file.bytes, &file.size);
    assert_int_equal(jfr_writer_new(out, &w, &err), 0);
    for (size_t i = 0; i < chunks; i++) {
        struct profile *chunk = chunk_of(seed, i, events);
        assert_int_equal(jfr_writer_add(w, chunk, i + 1 == chunks, &err), 0);
        file.ends[i] = file.size;
        profile_free(chunk);
    }
    jfr_writer_free(w);
    fclose(out);
    return file;
}

static struct profile *original(uint64_t seed, size_t chunks, size_t events)
{
    struct error err;
    struct profile *p = chunk_of(seed, 0, events);
    struct merger *m = merger_new(p);
    for (size_t i = 1; i < chunks; i++) {
        struct profile *chunk = chunk_of(seed, i, events);
        assert_int_equal(merger_add(m, chunk, &err), 0);
        profile_free(chunk);
    }
    merger_free(m);
    return p;
}

static struct file written(struct profile *p, const struct options *options)
{
    struct file file;
    file.bytes = profile_report(p, OUTPUT_JFR, options, &file.size);
    return file;
}

/* Loads them as regular files. */
static struct profile *load_files(const struct file *files, size_t count,
                                  const struct options *options)
{
    char names[2][32];
    char *paths[2];
    int fds[2];
    for (size_t i = 0; i < count; i++) {
        fds[i] = memfd_create("input", 0);
        assert_int_equal(write(fds[i], files[i].bytes, files[i].size), files[i].size);
        snprintf(paths[i] = names[i], sizeof names[i], "/proc/self/fd/%d", fds[i]);
    }
    struct profile *p = NULL;
    struct error err;
    if (profile_load(paths, count, options, &p, &err) < 0)
        fail_msg("%s", err.message);
    while (count--)
        close(fds[count]);
    return p;
}

static bool says(const struct profile *p, const char *text)
{
    for (size_t i = 0; i < p->warnings.count; i++)
        if (strstr(profile_text(p, p->warnings.items[i]), text))
            return true;
    return false;
}

static void assert_same_attributes(const struct profile *a, const struct profile *b)
{
    for (size_t t = 0; t < a->track_count; t++)
        for (size_t i = 0; i < a->tracks[t].events.count; i++)
            for (size_t k = 0; k < ATTRIBUTE_COUNT; k++)
                assert_string_equal(
                    profile_text(a, event_attribute(a, &a->tracks[t].events.items[i], k)),
                    profile_text(b, event_attribute(b, &b->tracks[t].events.items[i], k)));
}

static void assert_same_profile(const struct profile *a, const struct profile *b)
{
    char *wanted = profile_dump(a);
    char *got = profile_dump(b);
    assert_string_equal(wanted, got);
    free(wanted);
    free(got);
    assert_same_attributes(a, b);
    assert_int_equal(a->recording_id, b->recording_id);
    assert_int_equal(a->jvm_started, b->jvm_started);
    assert_int_equal(a->census_time, b->census_time);
    assert_int_equal(a->jvms.count, b->jvms.count);
    for (size_t i = 0; i < a->jvms.count; i++) {
        assert_int_equal(a->jvms.items[i].pid, b->jvms.items[i].pid);
        assert_int_equal(a->jvms.items[i].started, b->jvms.items[i].started);
    }
    assert_int_equal(a->periods.count, b->periods.count);
    for (size_t i = 0; i < a->periods.count; i++) {
        assert_int_equal(a->periods.items[i].start, b->periods.items[i].start);
        assert_int_equal(a->periods.items[i].end, b->periods.items[i].end);
        assert_int_equal(a->periods.items[i].jvm, b->periods.items[i].jvm);
    }
    for (thread_id id = 1; id < a->threads.count; id++) {
        assert_int_equal(thread_at(a, id)->serial, thread_at(b, id)->serial);
        assert_int_equal(thread_at(a, id)->jvm, thread_at(b, id)->jvm);
    }
    for (size_t i = 0; i < a->pauses.count; i++)
        assert_int_equal(a->pauses.items[i].jvm, b->pauses.items[i].jvm);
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
    return says(p, wanted);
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
        struct file file = record(seed, chunks, 200);
        struct profile *direct = original(seed, chunks, 200);
        struct profile *read = load(file.bytes, file.size);
        assert_same_profile(direct, read);

        bool odd = seed % 3 == 0;
        struct options options = { .report = { .threads = odd, .annotate = odd, .lines = odd } };
        options.report.from =
            (struct time_bound){ odd ? BOUND_AFTER_START : BOUND_NONE, 300000000 };
        assert_same_reports(direct, read, &options);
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
    /* Mission Control skips a chunk that starts when another did. */
    const uint8_t *second = (uint8_t *)bytes + header_u64((uint8_t *)bytes, HEADER_SIZE);
    assert_true(second < (uint8_t *)bytes + size);
    assert_true(header_u64(second, HEADER_START_NS) >
                header_u64((uint8_t *)bytes, HEADER_START_NS));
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
    struct file file = record(1, 2, 70);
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
    struct file file = record(2, 3, 70);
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
    struct file file = record(3, 3, 70);
    struct profile *whole = load(file.bytes, file.size);
    char *wanted = profile_dump(whole);
    for (size_t at = file.ends[0]; at < file.ends[1]; at += at < file.ends[0] + 68 ? 1 : 19) {
        file.bytes[at] ^= 1 << at % 8;
        struct profile *p = load(file.bytes, file.size);
        file.bytes[at] ^= 1 << at % 8;
        if (events_of(p) < 140)
            fail_msg("a change at %zu of the chunk cost another's events", at - file.ends[0]);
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

static struct file joined(struct file a, struct file b)
{
    struct file both = { malloc(a.size + b.size), a.size + b.size, { 0 } };
    memcpy(mempcpy(both.bytes, a.bytes, a.size), b.bytes, b.size);
    return both;
}

static void a_recording_joined_to_itself_counts_once(void **state)
{
    (void)state;
    struct file file = record(4, 2, 70);
    struct file twice = joined(file, file);
    struct profile *one = load(file.bytes, file.size);
    struct profile *two = load(twice.bytes, twice.size);
    assert_true(!two->partial && says(two, "counted once"));
    two->warnings.count--;
    assert_same_profile(one, two);
    free(twice.bytes);
    free(file.bytes);
    profile_free(one);
    profile_free(two);
}

static void two_jvms_stay_apart_and_are_stored_so(void **state)
{
    (void)state;
    struct file files[] = { record(4, 2, 70), record(5, 2, 70) };
    struct file both = joined(files[0], files[1]);
    struct profile *p = load(both.bytes, both.size);
    assert_true(!p->partial && says(p, "2 JVMs") && says(p, "Nothing was recorded for 8.0 s"));
    assert_int_equal(events_of(p), 280);
    assert_int_equal(p->periods.count, 2);
    assert_int_equal(p->pauses.items[p->pauses.count - 1].jvm, 1);
    assert_int_equal(thread_at(p, (thread_id)p->threads.count - 1)->jvm, 1);

    struct profile *listed = load_files(files, 2, &(struct options){ 0 });
    assert_same_profile(p, listed);
    struct file stored = written(p, &(struct options){ 0 });
    struct profile *again = load(stored.bytes, stored.size);
    assert_same_profile(p, again);
    free(files[0].bytes);
    free(files[1].bytes);
    free(both.bytes);
    free(stored.bytes);
    profile_free(p);
    profile_free(listed);
    profile_free(again);
}

/* A dump has the recording's first chunks added up, so it shares no chunk with the final file. */
static void a_dump_beside_its_final_file_counts_once(void **state)
{
    (void)state;
    struct profile *early = original(6, 2, 70);
    struct profile *whole = original(6, 3, 70);
    struct file dump = written(early, &(struct options){ 0 });
    struct file final = record(6, 3, 70);
    const struct file orders[][2] = { { dump, final }, { final, dump }, { final, final } };
    for (size_t i = 0; i < ARRAY_SIZE(orders); i++) {
        struct profile *p = load_files(orders[i], 2, &(struct options){ 0 });
        assert_true(says(p, "counted once"));
        p->warnings.count--;
        assert_same_profile(whole, p);
        profile_free(p);
    }
    free(dump.bytes);
    free(final.bytes);
    profile_free(early);
    profile_free(whole);
}

static void selections_of_one_recording_both_count(void **state)
{
    (void)state;
    struct profile *whole = original(7, 2, 70);
    struct file parts[] = {
        written(whole, &(struct options){ .report.include = { { "*run*" }, 1 } }),
        written(whole, &(struct options){ .report.exclude = { { "*run*" }, 1 } }),
    };
    struct profile *p = load_files(parts, 2, &(struct options){ 0 });
    assert_int_equal(events_of(p), events_of(whole));
    free(parts[0].bytes);
    free(parts[1].bytes);
    profile_free(whole);
    profile_free(p);
}

/* Samples that are instants, as a recorder's are. */
static struct file recording_to_skip_in(uint64_t seed)
{
    struct profile *p = original(seed, 4, 400);
    for (struct track *track = p->tracks; track < p->tracks + p->track_count; track++)
        for (size_t i = 0; i < track->events.count; i++)
            if (event_kind_info(track->kind)->shape == SHAPE_INSTANT)
                track->events.items[i].duration = 0;
    struct file file = written(p, &(struct options){ 0 });
    profile_free(p);
    return file;
}

static void skipping_what_is_outside_a_window_changes_no_report(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 8; seed++) {
        struct file file = seed % 4 ? recording_to_skip_in(seed) : record(seed, 4, 400);
        struct profile *whole = load(file.bytes, file.size);
        for (enum output_format format = OUTPUT_FORMAT_FIRST; format < OUTPUT_FORMAT_END;
             format++) {
            struct options options = { .format = format };
            options.report.from = (struct time_bound){ BOUND_AFTER_START, seed * NS_PER_S / 4 };
            options.report.to = (struct time_bound){ BOUND_BEFORE_END, 2 * NS_PER_S };
            struct profile *part = load_files(&file, 1, &options);
            if (seed % 4 && format == OUTPUT_COLLAPSED)
                assert_true(part->stacks.count < whole->stacks.count);
            size_t sizes[2];
            char *wanted = profile_report(whole, format, &options, &sizes[0]);
            char *got = profile_report(part, format, &options, &sizes[1]);
            if (sizes[0] != sizes[1] || memcmp(wanted, got, sizes[0]) != 0)
                fail_msg("%s differs with seed %d", format_info(format)->names[0], (int)seed);
            free(wanted);
            free(got);
            profile_free(part);
        }
        free(file.bytes);
        profile_free(whole);
    }
}

static void the_writer_does_not_grow_with_threads_that_come_and_go(void **state)
{
    (void)state;
    struct error err;
    struct jfr_writer *w;
    FILE *out = fopen("/dev/null", "w");
    assert_int_equal(jfr_writer_new(out, &w, &err), 0);
    size_t early = 0;
    for (uint64_t number = 0; number < 200; number++) {
        struct profile *chunk = profile_new();
        chunk->recording_id = 1;
        for (uint32_t i = 1; i <= 500; i++) {
            char name[32];
            snprintf(name, sizeof name, "request-%u", (unsigned)number * 500 + i);
            thread_id id = profile_add_thread(chunk, i, name);
            chunk->threads.items[id].serial = number * 500 + i;
            chunk->threads.items[id].has_totals = true;
        }
        assert_int_equal(jfr_writer_add(w, chunk, false, &err), 0);
        profile_free(chunk);
        early = number == 20 ? mallinfo2().uordblks + mallinfo2().hblkhd : early;
    }
    assert_true(mallinfo2().uordblks + mallinfo2().hblkhd <= early + 32768);
    jfr_writer_free(w);
    fclose(out);
}

/* Other programs read the totals since the file's start, and keep the latest of each thread. */
static void the_latest_thread_totals_are_those_of_the_whole_file(void **state)
{
    (void)state;
    struct file file = { 0 };
    struct error err;
    struct jfr_writer *w;
    FILE *out = open_memstream(&file.bytes, &file.size);
    assert_int_equal(jfr_writer_new(out, &w, &err), 0);
    /* The thread ends in the third chunk, and a late event names it in the fifth. */
    for (size_t number = 0; number < 5; number++) {
        struct profile *p = profile_new();
        p->recording_id = 1;
        if (number != 3) {
            thread_id id = profile_add_thread(p, 7, "worker");
            p->threads.items[id].serial = 1;
            p->threads.items[id].has_totals = number < 3;
            p->threads.items[id].cpu_ns = number < 3 ? 100 : 0;
        }
        assert_int_equal(jfr_writer_add(w, p, number == 4, &err), 0);
        profile_free(p);
    }
    jfr_writer_free(w);
    fclose(out);

    uint64_t latest = 0;
    struct profile *strings = profile_new();
    for (size_t offset = 0; offset < file.size;) {
        const uint8_t *data = (uint8_t *)file.bytes + offset;
        struct jfr_chunk chunk = {
            .data = data, .size = header_u64(data, HEADER_SIZE), .p = strings, .budget = INT32_MAX
        };
        struct record totals;
        assert_true(events_open(&chunk));
        if (events_find(&chunk, "everytick.Thread", &totals))
            latest = number_of(&totals, F_cpuTime);
        metadata_release(&chunk.metadata);
        offset += chunk.size;
    }
    assert_int_equal(latest, 300);
    profile_free(strings);
    free(file.bytes);
}

/* Pyroscope multiplies all that follows by the last wall sample's count. */
static void the_last_wall_sample_for_other_programs_is_a_single_one(void **state)
{
    (void)state;
    struct profile *p = profile_new();
    struct track *wall = profile_track(p, EVENT_WALL, "wall");
    for (uint32_t count = 5; count <= 6; count++)
        profile_add_event(p, wall, &(struct event){ .duration = 9, .weight = 9, .count = count });
    struct file file = written(p, &(struct options){ 0 });
    struct jfr_chunk chunk = {
        .data = (uint8_t *)file.bytes, .size = file.size, .p = p, .budget = INT32_MAX
    };
    assert_true(events_open(&chunk));
    uint64_t last = 0;
    uint64_t sum = 0;
    struct record sample;
    for (size_t at = 0; events_next(&chunk, "profiler.WallClockSample", &at, &sample); sum += last)
        last = number_of(&sample, F_samples);
    assert_int_equal(sum, 11);
    assert_int_equal(last, 1);
    metadata_release(&chunk.metadata);
    free(file.bytes);
    profile_free(p);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(everything_round_trips),
        cmocka_unit_test(a_large_profile_is_split_into_chunks),
        cmocka_unit_test(a_cut_file_gives_all_before_the_cut),
        cmocka_unit_test(a_missing_chunk_makes_it_partial),
        cmocka_unit_test(damage_is_never_silent),
        cmocka_unit_test(a_recording_joined_to_itself_counts_once),
        cmocka_unit_test(two_jvms_stay_apart_and_are_stored_so),
        cmocka_unit_test(a_dump_beside_its_final_file_counts_once),
        cmocka_unit_test(selections_of_one_recording_both_count),
        cmocka_unit_test(skipping_what_is_outside_a_window_changes_no_report),
        cmocka_unit_test(the_latest_thread_totals_are_those_of_the_whole_file),
        cmocka_unit_test(the_last_wall_sample_for_other_programs_is_a_single_one),
        cmocka_unit_test(the_writer_does_not_grow_with_threads_that_come_and_go),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
