/* What building a table needs from each processor's folder in native/arch. */
#pragma once

#include "native/unwind/table.h"

#include <elfutils/libdw.h>

/* Whether arch_return_address finds one that is saved at this offset from the frame address. */
bool arch_follows_return_address(int32_t offset);
/* Whether this is the linker's expression for the PLT. If so, sets the `extra` of CFA_PLT. */
bool arch_is_plt_expression(const Dwarf_Op *ops, size_t count, uint16_t *extra);
/* The rule at `offset` in a section of PLT stubs, and where it ends. */
struct unwind_rule arch_rule_of_plt(bool lazy, uint64_t offset, uint64_t *end);
