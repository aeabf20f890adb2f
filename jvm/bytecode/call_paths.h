/*
 * The calls in a method's bytecode, and how few of them one run can get by with. The fewer, the
 * likelier it is that the JIT can reduce the method to code that has no debug information.
 */
#pragma once

#include "jvm/bytecode/bytes.h"

enum {
    NO_PATH = 0xffff /* the method cannot return that way, or only after an exception */
};

/*
 * `pool_index` is that of the Methodref or InterfaceMethodref. `least_calls` is the least number of
 * calls on a path from the entry, through this call, to a return; or NO_PATH.
 */
typedef void call_visitor(void *context, uint32_t pool_index, uint32_t least_calls);

/*
 * Visits each call but invokedynamic, if `visit` is not NULL. Returns the least number of calls on
 * any path that returns, NO_PATH, -EINVAL or -ENOMEM.
 */
int call_paths_visit(struct byte_reader code, call_visitor *visit, void *context);
