/*
 * Whether a JVM has room to be recorded. One at a limit may die of an attach: HotSpot exits when it
 * cannot start the listener's thread (AttachListener::init, in share/services/attachListener.cpp).
 */
#pragma once

#include "native/process/process.h"

/* What makes one recording need more than another. */
struct recording_needs {
    bool uses_kernel; /* perf events or BPF, with their buffers and the kernel's symbols */
    bool watches_sockets;
    uint32_t depth; /* of a stack */
};

/* Returns 0, or -errno with the limit's numbers and the fix. It does not disturb the JVM. */
MUST_CHECK int limits_check(const struct process *jvm, const struct recording_needs *needs,
                            struct error *err);
/* Whether there is too little Metaspace to count on for rewriting classes; `why` has the numbers.
 */
bool limits_metaspace_is_low(const struct process *jvm, struct error *why);
