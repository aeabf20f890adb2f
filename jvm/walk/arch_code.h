/* What the walk over complete frames asks about machine code, of each folder in jvm/walk/arch. */
#pragma once

#include "common/memory.h"

/* Whether `pc` begins the stub that a virtual thread's thawed frames return to, to thaw more. */
SIGNAL_SAFE bool arch_is_return_barrier(const struct memory *mem, uintptr_t pc);
/* Steps from a native frame that needs a frame pointer which is not known, by reading its code,
 * which lies between `low` and `high`. */
SIGNAL_SAFE bool arch_step_by_code(const struct memory *mem, uintptr_t stack_high,
                                   struct regs *regs, uintptr_t low, uintptr_t high);
