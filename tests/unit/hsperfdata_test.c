#include "jvm/layout/hsperfdata.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

/* A prologue, the number "n" and the string "s", as perfMemory.hpp lays them out. */
static const uint32_t WORDS[] = {
    0xc0c0feca, 0,   96, 0, 0,  0,  32, 2,   32, 20,  0,          'J',
    24,         'n', 42, 0, 32, 20, 8,  'B', 24, 's', 0x64636261, 0x68676665,
};

static struct hsperfdata copy_of(size_t size)
{
    char *bytes = malloc(size + !size);
    assert_non_null(bytes);
    return (struct hsperfdata){ memcpy(bytes, WORDS, size), size };
}

static void counters_are_found_by_name_and_type(void **state)
{
    (void)state;
    struct hsperfdata copy = copy_of(sizeof WORDS);
    struct hsperfdata counters = hsperfdata_in_memory(copy.bytes);
    char text[16];
    assert_int_equal(*hsperfdata_number(&counters, "n"), 42);
    assert_int_equal(perf_text_copy(hsperfdata_text(&counters, "s"), text, sizeof text), 8);
    assert_string_equal(text, "abcdefgh");
    assert_null(hsperfdata_number(&counters, "s"));
    assert_null(hsperfdata_number(&counters, "none"));
    free((void *)copy.bytes);
}

static void assert_stays_inside(struct hsperfdata counters)
{
    const volatile char *end = counters.bytes + counters.size;
    const volatile int64_t *number = hsperfdata_number(&counters, "n");
    struct perf_text text = hsperfdata_text(&counters, "s");
    assert_true(!number || (const volatile char *)(number + 1) <= end);
    assert_true(!text.text || text.text + text.size <= end);
    free((void *)counters.bytes);
}

static void no_damage_leads_outside_the_bytes(void **state)
{
    (void)state;
    static const uint32_t VALUES[] = { 0, 1, 28, 31, 95, INT32_MAX, UINT32_MAX };
    for (size_t size = 0; size < sizeof WORDS; size++)
        assert_stays_inside(copy_of(size));
    for (size_t at = 0; at < sizeof WORDS; at += sizeof *WORDS) {
        for (size_t i = 0; i < ARRAY_SIZE(VALUES); i++) {
            struct hsperfdata counters = copy_of(sizeof WORDS);
            memcpy((char *)counters.bytes + at, &VALUES[i], sizeof *VALUES);
            assert_stays_inside(counters);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counters_are_found_by_name_and_type),
        cmocka_unit_test(no_damage_leads_outside_the_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
