/* Building unwind tables from call-frame information. */
#pragma once

#include "common/array.h"
#include "native/unwind/table.h"

#include <elfutils/libdw.h>

/* Builds the table of the ELF file at `fd`. Returns a sealed memfd, for the caller, or -errno. */
MUST_CHECK int unwind_table_build(int fd);

/* The code from `start` to `end` follows one rule. */
struct stretch {
    uint64_t start, end;
    struct unwind_rule rule;
};
typedef ARRAY_OF(struct stretch) stretch_list;

enum {
    MAX_STRETCH_LISTS = 5
};

/* Merges lists, each in address order, into a table. Of two that start alike, the first wins. */
MUST_CHECK int unwind_table_pack(const stretch_list *lists, size_t count);

/* Processor-specific: the compact form of libdw's rules for one stretch of code. */
struct unwind_rule unwind_rule_of(Dwarf_Frame *frame);
/* Processor-specific: the rule at `offset` in a section of PLT stubs, and where it ends. */
struct unwind_rule unwind_rule_of_plt(bool lazy, uint64_t offset, uint64_t *end);
