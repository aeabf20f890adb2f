#include "profile/truncate.h"

#include <errno.h>
#include <stdlib.h>

struct cutter {
    struct profile *p;
    uint32_t depth;
    stack_id mark;
    struct known_stack {
        uint32_t frames, java_frames;
        stack_id cut;
    } * stacks;
    ARRAY_OF(frame_id) kept;
};

static bool ends_in_java(const struct profile *p, stack_id stack)
{
    return frame_is_java(stack_leaf(p, stack));
}

static stack_id cut_stack(struct cutter *c, stack_id stack)
{
    struct profile *p = c->p;
    struct known_stack *known = &c->stacks[stack];
    if ((known->java_frames ? known->java_frames : known->frames) <= c->depth)
        return stack;
    if (known->cut)
        return known->cut;
    for (uint32_t counted = 0; counted < c->depth; stack = stack_parent(p, stack)) {
        p->out_of_memory |= !ARRAY_PUSH(c->kept, stack_frame_id(p, stack));
        counted += !known->java_frames || ends_in_java(p, stack);
    }
    known->cut = c->mark;
    while (c->kept.count)
        known->cut = profile_stack(p, known->cut, c->kept.items[--c->kept.count]);
    return known->cut;
}

static void cut_track(struct cutter *c, struct track *track)
{
    for (size_t i = 0; i < track->events.count; i++) {
        struct event *event = &track->events.items[i];
        stack_id cut = cut_stack(c, event->stack);
        if (cut != event->stack)
            track->accounting.incomplete += event->count;
        event->stack = cut;
        event->waker_stack = cut_stack(c, event->waker_stack);
    }
}

int profile_truncate(struct profile *p, uint32_t depth, struct error *err)
{
    struct cutter c = { .p = p, .depth = depth };
    c.mark = profile_stack(p, 0, profile_mark(p, "[truncated]"));
    c.stacks = calloc(p->stacks.count, sizeof *c.stacks);
    if (!c.stacks)
        return error_set(err, -ENOMEM, "cannot cut the stacks");
    for (stack_id i = 1; i < p->stacks.count; i++) {
        c.stacks[i] = c.stacks[stack_parent(p, i)];
        c.stacks[i].frames++;
        c.stacks[i].java_frames += ends_in_java(p, i);
    }
    for (size_t i = 0; i < p->track_count; i++)
        cut_track(&c, &p->tracks[i]);
    free(c.stacks);
    free(c.kept.items);
    return p->out_of_memory ? error_set(err, -ENOMEM, "cannot cut the stacks") : 0;
}
