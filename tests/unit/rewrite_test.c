/* The rewriter on class files that no compiler writes. Real ones are in test_rewriter.py. */
#include "jvm/bytecode/method.h"
#include "jvm/bytecode/parameters.h"
#include "jvm/bytecode/rewrite.h"

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum {
    NAME = 1,
    CLASS,
    DESCRIPTOR,
    CODE,
    STACK_MAP,
    POOL_USED
};

struct shape {
    uint32_t constants, max_stack, max_locals, frames;
};

static void put_text(struct byte_writer *out, const char *text)
{
    pool_put_text(out, text, strlen(text));
}

/* `frames` nops, each with an empty full frame, and a return. */
static void put_code(struct byte_writer *out, struct shape shape)
{
    size_t code = bytes_begin_attribute(out, CODE);
    bytes_put_u2(out, shape.max_stack);
    bytes_put_u2(out, shape.max_locals);
    bytes_put_u4(out, shape.frames + 1);
    for (uint32_t i = 0; i < shape.frames; i++)
        bytes_put_u1(out, 0);
    bytes_put_u1(out, 177);
    bytes_put_u4(out, 1); /* no handler, one attribute */
    size_t map = bytes_begin_attribute(out, STACK_MAP);
    bytes_put_u2(out, shape.frames);
    for (uint32_t i = 0; i < shape.frames; i++)
        bytes_put(out, (uint8_t[7]){ 255 }, 7);
    bytes_end_attribute(out, map);
    bytes_end_attribute(out, code);
}

static struct byte_writer class_file(struct shape shape)
{
    struct byte_writer out = { .budget = SIZE_MAX };
    bytes_put(&out, "\xca\xfe\xba\xbe\0\0\0\x34", 8);
    bytes_put_u2(&out, POOL_USED + shape.constants);
    put_text(&out, "a");
    pool_put_class(&out, NAME);
    put_text(&out, "()V");
    put_text(&out, "Code");
    put_text(&out, "StackMapTable");
    for (uint32_t i = 0; i < shape.constants; i++)
        put_text(&out, "");
    const uint16_t to_code[] = { ACC_SUPER, CLASS, 0, 0, 0, 1, ACC_STATIC, NAME, DESCRIPTOR, 1 };
    for (size_t i = 0; i < ARRAY_SIZE(to_code); i++)
        bytes_put_u2(&out, to_code[i]);
    put_code(&out, shape);
    bytes_put_u2(&out, 0);
    return out;
}

static int choose(void *context, const struct class_method *method)
{
    (void)context, (void)method;
    return 0;
}

static void report(void *context, const struct class_method *method, int site,
                   enum wrap_result result)
{
    (void)method, (void)site;
    *(int *)context = (int)result;
}

/* Returns the method's wrap_result, or the class's error. */
static int outcome(struct shape shape, size_t cut)
{
    struct byte_writer in = class_file(shape), out;
    int result = -1;
    int rc = class_rewrite(in.bytes.items, in.bytes.count - cut,
                           &(struct rewrite_plan){ &result, choose, report, WRAP_AS_SPAN }, &out);
    if (rc > 0)
        free(out.bytes.items);
    free(in.bytes.items);
    return rc < 0 ? rc : result;
}

static void each_limit_of_the_format_is_kept(void **state)
{
    (void)state;
    uint32_t most_constants = UINT16_MAX - POOL_USED - ADDED_COUNT;
    assert_int_equal(outcome((struct shape){ .constants = most_constants }, 0), WRAP_DONE);
    assert_int_equal(outcome((struct shape){ .constants = most_constants + 1 }, 0), WRAP_TOO_LARGE);
    assert_int_equal(outcome((struct shape){ .max_locals = UINT16_MAX - 2 }, 0), WRAP_DONE);
    assert_int_equal(outcome((struct shape){ .max_locals = UINT16_MAX - 1 }, 0), WRAP_TOO_LARGE);
    assert_int_equal(outcome((struct shape){ .max_stack = UINT16_MAX - 2 }, 0), WRAP_TOO_LARGE);
}

static void stack_maps_that_would_fill_gigabytes_are_refused(void **state)
{
    (void)state;
    assert_int_equal(outcome((struct shape){ .max_locals = 60000, .frames = 60000 }, 0), -E2BIG);
}

static void a_class_cut_short_is_refused(void **state)
{
    (void)state;
    const struct shape shape = { .frames = 3 };
    struct byte_writer whole = class_file(shape);
    /* The last two bytes are the class's attributes, which are copied unread. */
    for (size_t cut = 3; cut <= whole.bytes.count; cut++)
        assert_int_equal(outcome(shape, cut), -EINVAL);
    free(whole.bytes.items);
}

/* As when another agent has built the file anew: its pool has other indexes, and lacks the names.
 */
static void parameters_are_restored_into_another_pool(void **state)
{
    (void)state;
    struct byte_writer constants = { .budget = SIZE_MAX };
    put_text(&constants, "orderId");
    put_text(&constants, "()V");
    put_text(&constants, "a");
    struct declared_method method = { 3, 2, .has_parameters = true, .parameter_count = 2 };
    struct method_parameter parameters[] = { { 1, ACC_FINAL }, { 0, ACC_SYNTHETIC } };
    struct class_outline outline = { .methods = { &method, 1, 1 },
                                     .parameters = { parameters, 2, 2 } };
    struct byte_reader entries = { constants.bytes.items, constants.bytes.count, false };
    assert_int_equal(pool_read(&entries, 4, &outline.pool), 0);

    struct byte_writer in = class_file((struct shape){ 0 }), out, again;
    assert_int_equal(parameters_restore(in.bytes.items, in.bytes.count, &outline, &out), 1);
    assert_int_equal(parameters_restore(out.bytes.items, out.bytes.count, &outline, &again), 0);
    struct class_file file;
    assert_int_equal(class_file_read(out.bytes.items, out.bytes.count, &file), 0);
    struct byte_reader attributes = class_file_member(&file.methods).attributes;
    assert_non_null(class_file_attribute(&file, attributes, "Code").whole.at);
    struct byte_reader table = class_file_attribute(&file, attributes, "MethodParameters").content;
    assert_int_equal(bytes_u1(&table), 2);
    assert_true(bytes_equal(pool_text(&file.pool, bytes_u2(&table)), "orderId"));
    assert_int_equal(bytes_u2(&table), ACC_FINAL);
    assert_int_equal(bytes_u4(&table), ACC_SYNTHETIC);
    assert_false(table.bad || table.left);

    struct byte_writer full = class_file((struct shape){ .constants = UINT16_MAX - POOL_USED - 1 });
    assert_int_equal(parameters_restore(full.bytes.items, full.bytes.count, &outline, &again),
                     -E2BIG);
    class_file_release(&file);
    free(outline.pool.offsets);
    free(constants.bytes.items);
    free(in.bytes.items);
    free(out.bytes.items);
    free(full.bytes.items);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_limit_of_the_format_is_kept),
        cmocka_unit_test(stack_maps_that_would_fill_gigabytes_are_refused),
        cmocka_unit_test(a_class_cut_short_is_refused),
        cmocka_unit_test(parameters_are_restored_into_another_pool),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
