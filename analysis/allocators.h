/* The methods that allocated most of a track's bytes. */
#pragma once

#include "analysis/analysis.h"

/* Most first. `total` is of the whole track. Returns how many, or -1 when memory is short. */
int allocators_find(struct allocator top[TOP_ALLOCATORS], uint64_t *total,
                    const struct track *track, const struct view *view,
                    const struct stack_facts *facts);
