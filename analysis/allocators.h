/* The methods that allocated most of a track's bytes. */
#pragma once

#include "profile/rules/stack_facts.h"
#include "profile/view.h"

struct allocator {
    stack_id stack; /* the heaviest of the allocating method's stacks; its leaf is the class */
    uint64_t bytes; /* of all that method's stacks */
    bool is_sure;   /* it has enough samples to be blamed */
};

enum {
    TOP_ALLOCATORS = 3
};

/* Most first. `total` is of the whole track. Returns how many, or -1 when memory is short. */
int allocators_find(struct allocator top[TOP_ALLOCATORS], uint64_t *total,
                    const struct track *track, const struct view *view,
                    const struct stack_facts *facts);
