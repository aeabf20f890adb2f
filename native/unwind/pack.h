/* Writing rules in the layout of table.h. */
#pragma once

#include "common/array.h"
#include "native/unwind/table.h"

/* The code from `start` to `end` follows one rule. */
struct rule_range {
    uint64_t start, end;
    struct unwind_rule rule;
};
typedef ARRAY_OF(struct rule_range) rule_range_list;

enum {
    MAX_RANGE_LISTS = 6
};

/* Merges lists, each in address order, into a table. Of two that start alike, the first wins.
 * Returns a sealed memfd, for the caller, or -errno. */
MUST_CHECK int unwind_table_pack(const rule_range_list *lists, size_t count);
