/* Constants of the System V ABI for x86-64. Portable code includes native/arch/cpu.h. */
#pragma once

#include "common/base.h"

enum {
    WORD = sizeof(uintptr_t),
    STACK_ALIGNMENT = 16, /* of sp before a call */
    RED_ZONE = 128,       /* bytes below sp that no signal handler overwrites */
    PLT_ENTRY_SIZE = 16,
    DWARF_FP = 6,
    DWARF_SP = 7,
};
