/* Translates ids of one profile into ids of another, interning there whatever they name. */
#pragma once

#include "profile/profile.h"

/* Remembers what each id became, so a stack costs only the frames that are new to `to`. */
struct copier {
    struct profile *to;
    const struct profile *from;
    frame_id *frames;
    stack_id *stacks;
    attributes_id *attributes;
    ARRAY_OF(stack_id) path;
};

/*
 * `from` must gain nothing while the copier is in use. When memory is short, now or later, ids
 * become 0 and `to` has `out_of_memory` set.
 */
void copier_init(struct copier *c, struct profile *to, const struct profile *from);
void copier_release(struct copier *c);

string_id copy_string(const struct copier *c, string_id id);
stack_id copy_new_stack(struct copier *c, stack_id id);
attributes_id copy_attributes(struct copier *c, attributes_id id);

static inline stack_id copy_stack(struct copier *c, stack_id id)
{
    if (!id || !c->stacks)
        return 0;
    return c->stacks[id] ? c->stacks[id] : copy_new_stack(c, id);
}
