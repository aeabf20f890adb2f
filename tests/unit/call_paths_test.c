/* The least number of calls that a run of a method can get by with. */
#include "jvm/bytecode/call_paths.h"

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define CALL(index) 184, 0, index
#define IFEQ(offset) 153, 0, offset
#define GOTO_BACK(distance) 167, 0xff, 0x100 - (distance)
#define INT(value) 0, 0, 0, value

enum {
    RETURN = 177,
    ATHROW = 191,
    TABLESWITCH = 170,
    LOOKUPSWITCH = 171,
    MAX_INDEX = 4
};

static void note(void *by_index, uint32_t pool_index, uint32_t least_calls)
{
    assert_in_range(pool_index, 0, MAX_INDEX - 1);
    ((uint32_t *)by_index)[pool_index] = least_calls;
}

static void check(const uint8_t *code, size_t size, int least, const uint32_t through[MAX_INDEX])
{
    uint32_t found[MAX_INDEX] = { 0 };
    assert_int_equal(call_paths_visit((struct byte_reader){ code, size, false }, note, found),
                     least);
    assert_memory_equal(found, through, sizeof found);
}

static void branches_loops_and_throws(void **state)
{
    (void)state;
    const uint8_t branch[] = { CALL(0), IFEQ(9), CALL(1), CALL(2), RETURN };
    check(branch, sizeof branch, 1, (uint32_t[MAX_INDEX]){ 1, 3, 3 });
    const uint8_t loop[] = { IFEQ(9), CALL(0), GOTO_BACK(6), RETURN };
    check(loop, sizeof loop, 0, (uint32_t[MAX_INDEX]){ 1 });
    const uint8_t throws[] = { IFEQ(7), CALL(0), ATHROW, CALL(1), RETURN, CALL(2), RETURN };
    check(throws, sizeof throws, 1, (uint32_t[MAX_INDEX]){ NO_PATH, 1, NO_PATH });
}

static void switches(void **state)
{
    (void)state;
    const uint8_t table[] = { TABLESWITCH, 0,       0,       0,       INT(20), INT(7),
                              INT(7),      INT(23), CALL(0), CALL(1), RETURN };
    check(table, sizeof table, 1, (uint32_t[MAX_INDEX]){ 2, 1 });
    const uint8_t lookup[] = { LOOKUPSWITCH, 0,       0,       0,       INT(20), INT(1),
                               INT(26),      INT(23), CALL(0), CALL(1), RETURN };
    check(lookup, sizeof lookup, 1, (uint32_t[MAX_INDEX]){ 2, 1 });
}

static void code_cut_short_is_refused(void **state)
{
    (void)state;
    const uint8_t code[] = { CALL(0) };
    check(code, sizeof code - 1, -EINVAL, (uint32_t[MAX_INDEX]){ 0 });
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(branches_loops_and_throws),
        cmocka_unit_test(switches),
        cmocka_unit_test(code_cut_short_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
