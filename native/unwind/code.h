/* Processor-specific: what machine code says where the unwind table is silent. */
#pragma once

#include "common/memory.h"

/*
 * How far the straight run of instructions from `start`, up to `end` at most, lowers the stack
 * pointer. False when that depends on more than the code.
 */
SIGNAL_SAFE bool code_stack_growth(const struct memory *mem, uintptr_t start, uintptr_t end,
                                   uintptr_t *growth);
/* Whether a call instruction ends at `address`. */
SIGNAL_SAFE bool code_follows_call(const struct memory *mem, uintptr_t address);
