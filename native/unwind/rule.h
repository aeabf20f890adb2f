/* From libdw's call-frame information to the compact rules of a table. */
#pragma once

#include "native/unwind/table.h"

#include <elfutils/libdw.h>

struct unwind_rule unwind_rule_of(Dwarf_Frame *frame);
