#include "profile/truncate.h"

#include <errno.h>
#include <stdlib.h>

struct cutter {
    struct profile *p;
    uint32_t depth;
    struct known_stack {
        uint32_t frames, java_frames;
        stack_id cut;
    } * stacks;
};

static bool ends_in_java(const struct profile *p, stack_id stack)
{
    return frame_is_java(stack_leaf(p, stack));
}

stack_id stack_cut(struct profile *p, stack_id stack, uint32_t depth, bool counts_only_java)
{
    ARRAY_OF(frame_id) kept = { 0 };
    stack_id rest = stack;
    for (uint32_t counted = 0; rest && counted < depth; rest = stack_parent(p, rest)) {
        p->out_of_memory |= !ARRAY_PUSH(kept, stack_frame_id(p, rest));
        counted += !counts_only_java || ends_in_java(p, rest);
    }
    if (rest) {
        stack = profile_stack(p, 0, profile_mark(p, "[truncated]"));
        while (kept.count)
            stack = profile_stack(p, stack, kept.items[--kept.count]);
    }
    free(kept.items);
    return stack;
}

static stack_id cut_stack(struct cutter *c, stack_id stack)
{
    struct known_stack *known = &c->stacks[stack];
    if ((known->java_frames ? known->java_frames : known->frames) <= c->depth)
        return stack;
    if (!known->cut)
        known->cut = stack_cut(c->p, stack, c->depth, known->java_frames > 0);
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
    return p->out_of_memory ? error_set(err, -ENOMEM, "cannot cut the stacks") : 0;
}
