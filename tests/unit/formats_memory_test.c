/* Fails each allocation in turn: reading and writing must then fail with a message, or be whole. */
#include "converters/diff/diff.h"
#include "tests/unit/random_profile.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static long countdown = -1;

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *old, size_t size);

void *__wrap_malloc(size_t size)
{
    return countdown-- == 0 ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size)
{
    return countdown-- == 0 ? NULL : __real_calloc(count, size);
}

void *__wrap_realloc(void *old, size_t size)
{
    return countdown-- == 0 ? NULL : __real_realloc(old, size);
}

static struct profile *sample(void)
{
    struct profile *p = profile_new();
    random_profile_grow(p, &(uint64_t){ 7 }, 35);
    return p;
}

static void read_short_of_memory(enum output_format format)
{
    size_t size;
    struct error err;
    struct profile *p = sample();
    char *bytes = profile_report(p, format, &(struct options){ 0 }, &size);
    profile_free(p);
    assert_int_equal(profile_from_bytes(bytes, size, &p, &err), 0);
    char *wanted = profile_dump(p);
    profile_free(p);
    for (long failing = 0, left = -1; left < 0; failing++) {
        countdown = failing;
        int rc = profile_from_bytes(bytes, size, &p, &err);
        left = countdown;
        countdown = -1;
        if (rc < 0) {
            assert_non_null(strstr(err.message, "memory"));
            continue;
        }
        char *got = profile_dump(p);
        assert_string_equal(got, wanted);
        free(got);
        profile_free(p);
    }
    free(wanted);
    free(bytes);
}

static void reading(void **state)
{
    (void)state;
    read_short_of_memory(OUTPUT_JFR);
    read_short_of_memory(OUTPUT_COLLAPSED);
}

/* Returns the output, or NULL if writing failed. *reached says whether the allocation came. */
static char *write_once(enum output_format format, bool diff, long failing, bool *reached)
{
    char *bytes;
    size_t size;
    struct error err;
    struct options options = { .report = { .threads = true, .exclude = { { "none" }, 1 } } };
    struct diff_side a = { sample(), "a" };
    struct diff_side b = { sample(), "b" };
    FILE *out = open_memstream(&bytes, &size);
    countdown = failing;
    int rc = diff ? diff_write(a, b, format, &options, out, &err)
                  : output_write(a.profile, format, &options, out, &err);
    *reached = countdown < 0;
    countdown = -1;
    fclose(out);
    profile_free(a.profile);
    profile_free(b.profile);
    if (rc == 0)
        return bytes;
    assert_non_null(strstr(err.message, "memory"));
    free(bytes);
    return NULL;
}

static void write_short_of_memory(enum output_format format, bool diff)
{
    bool reached;
    char *wanted = write_once(format, diff, -1, &reached);
    assert_non_null(wanted);
    for (long failing = 0; reached; failing++) {
        char *got = write_once(format, diff, failing, &reached);
        if (got && format == OUTPUT_COLLAPSED)
            assert_string_equal(got, wanted);
        free(got);
    }
    free(wanted);
}

static void writing(void **state)
{
    (void)state;
    const enum output_format formats[] = { OUTPUT_TEXT, OUTPUT_COLLAPSED, OUTPUT_JSON, OUTPUT_JFR,
                                           OUTPUT_PPROF };
    for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
        write_short_of_memory(formats[i], false);
    write_short_of_memory(OUTPUT_COLLAPSED, true);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(reading), cmocka_unit_test(writing) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
