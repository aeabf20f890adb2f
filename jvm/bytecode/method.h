/*
 * Wrapping one method's Code attribute.
 *
 * A prologue stores the token in a new local above all others, a call of exit goes before each
 * return, and a catch-all handler at the end calls exit and rethrows. Every insertion is a multiple
 * of four bytes, so switches keep their padding and no instruction changes its size.
 *
 * Our handler comes last in the exception table. The handlers that release monitors catch
 * everything and come first, so ours is only reached with no monitor held; were it otherwise, the
 * JIT would find monitors unbalanced and refuse the method.
 */
#pragma once

#include "jvm/bytecode/rewrite.h"

/* The constants that wrapped methods need, appended after the class's own, in this order. */
enum added_constant {
    ADDED_HELPER_NAME,
    ADDED_HELPER,
    ADDED_ENTER_NAME,
    ADDED_ENTER_DESCRIPTOR,
    ADDED_EXIT_NAME,
    ADDED_EXIT_DESCRIPTOR,
    ADDED_ENTER_SIGNATURE,
    ADDED_ENTER,
    ADDED_EXIT_SIGNATURE,
    ADDED_EXIT,
    ADDED_THROWABLE_NAME,
    ADDED_THROWABLE,
    ADDED_STACK_MAP_NAME,
    ADDED_COUNT
};

/* The class that is being rewritten. */
struct class_edit {
    const struct class_file *file;
    struct byte_writer *out;
    /*
     * The added constants, and after them the classes of parameters, which stack maps may have to
     * name and which need not be in the pool.
     */
    struct byte_writer constants;
    uint32_t next_constant;
};

struct method_edit {
    struct class_edit *class;
    const struct class_method *method;
    uint32_t site;
    uint32_t token_slot;  /* the original max_locals */
    uint32_t code_length; /* the original */
    uint32_t *moved;      /* see method_moved */
    enum wrap_result result;
};

/* Writes the added constants, of which the first gets the index `first`. */
void method_put_constants(struct byte_writer *out, uint32_t first);
/* Writes the new attribute's content. Unless it returns WRAP_DONE, take that back. */
enum wrap_result method_wrap(struct class_edit *class, const struct class_method *method,
                             uint32_t site, struct byte_reader code);

/* Keeps the first failure. */
void method_fail(struct method_edit *m, enum wrap_result result);
/*
 * Where the instruction at `pc` now is; for a return, where the call before it is. The end of the
 * code becomes our handler. Any other `pc` fails the method.
 */
uint32_t method_moved(struct method_edit *m, uint32_t pc);

/* Each of these writes an attribute's content from the original's, with offsets moved. */
void method_put_stack_map(struct method_edit *m, struct byte_reader *in);
void method_put_lines(struct method_edit *m, struct byte_reader *in);
void method_put_variables(struct method_edit *m, struct byte_reader *in);
void method_put_type_annotations(struct method_edit *m, struct byte_reader *in);

/* Whether a RuntimeVisibleAnnotations attribute marks its method as an intrinsic of the JIT. */
bool annotations_mark_intrinsic(const struct constant_pool *pool, struct byte_reader in);
