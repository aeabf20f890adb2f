/* A method that is being wrapped, as the writers of its code and of its tables share it. */
#pragma once

#include "jvm/bytecode/wrap.h"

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
    enum wrap_style style;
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

#define NO_INSTRUCTION UINT32_MAX

/* Keeps the first failure. */
void method_fail(struct method_edit *m, enum wrap_result result);
/*
 * Where the instruction at `pc` now is; for a return, where the call before it is. The end of the
 * code becomes our handler. Any other `pc` fails the method.
 */
uint32_t method_moved(struct method_edit *m, uint32_t pc);
