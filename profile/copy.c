#include "profile/copy.h"

#include <stdlib.h>

void copier_init(struct copier *c, struct profile *to, const struct profile *from)
{
    *c = (struct copier){ .to = to, .from = from };
    c->frames = calloc(from->frames.count, sizeof *c->frames);
    c->stacks = calloc(from->stacks.count, sizeof *c->stacks);
    c->attributes = calloc(from->attributes.count, sizeof *c->attributes);
    if (!c->frames || !c->stacks || !c->attributes) {
        copier_release(c);
        to->out_of_memory = true;
    }
}

void copier_release(struct copier *c)
{
    free(c->frames);
    free(c->stacks);
    free(c->attributes);
    free(c->path.items);
    *c = (struct copier){ .to = c->to, .from = c->from };
}

string_id copy_string(const struct copier *c, string_id id)
{
    return profile_string(c->to, profile_text(c->from, id));
}

static frame_id copy_frame(const struct copier *c, frame_id id)
{
    if (!c->frames[id]) {
        struct frame frame = *frame_at(c->from, id);
        frame.owner = copy_string(c, frame.owner);
        frame.name = copy_string(c, frame.name);
        frame.signature = copy_string(c, frame.signature);
        c->frames[id] = profile_frame(c->to, frame);
    }
    return c->frames[id];
}

stack_id copy_new_stack(struct copier *c, stack_id id)
{
    for (; id && !c->stacks[id]; id = stack_parent(c->from, id))
        c->to->out_of_memory |= !ARRAY_PUSH(c->path, id);
    stack_id copy = c->stacks[id];
    while (c->path.count) {
        id = c->path.items[--c->path.count];
        copy = profile_stack(c->to, copy, copy_frame(c, stack_frame_id(c->from, id)));
        c->stacks[id] = copy;
    }
    return copy;
}

attributes_id copy_attributes(struct copier *c, attributes_id id)
{
    if (!id || !c->attributes)
        return 0;
    if (!c->attributes[id]) {
        struct attributes attributes = c->from->attributes.items[id];
        for (size_t i = 0; i < ATTRIBUTE_COUNT; i++)
            attributes.values[i] = copy_string(c, attributes.values[i]);
        c->attributes[id] = profile_attributes(c->to, attributes);
    }
    return c->attributes[id];
}
