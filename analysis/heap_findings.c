#include "analysis/heap_findings.h"

#include "analysis/allocators.h"

enum {
    MINOR_PART = 50
};

static void say_allocator(struct wording *w, const struct allocator *top, uint64_t total,
                          enum event_kind kind, bool brief)
{
    say(w, "%.300s allocated %s (%s) of that", place_name(w, top->stack),
        amount(top->bytes, UNIT_BYTES).text, share_text(top->bytes, total).text);
    if (stack_leaf(w->analysis->profile, top->stack)->type == FRAME_CLASS)
        say(w, ", such as %.300s", leaf_name(w, top->stack));
    say(w, ".");
    say_done(w, (struct finding){ .kind = FINDING_DETAIL,
                                  .brief = brief,
                                  .cause = CAUSE_GC,
                                  .stack = top->stack,
                                  .of_live_objects = kind == EVENT_LIVE });
}

bool say_heap(struct wording *w, enum event_kind kind)
{
    const struct analysis *a = w->analysis;
    const struct track *track = profile_find_track(a->profile, kind);
    if (!track)
        return false;
    struct allocator top[TOP_ALLOCATORS];
    uint64_t total;
    int count = allocators_find(top, &total, track, a->view, a->facts);
    w->failed |= count < 0;
    bool is_live = kind == EVENT_LIVE;
    if (total)
        say(w, "About %s %s:", amount(total, UNIT_BYTES).text,
            is_live ? "of what was allocated during the recording stayed reachable"
                    : "was allocated");
    else
        say(w, is_live ? "None of the sampled objects stayed reachable."
                       : "No allocation was sampled.");
    say_done(w, (struct finding){ .kind = FINDING_HEADLINE, .brief = true });
    for (int i = 0; i < count && (!i || top[i].bytes > total / MINOR_PART); i++)
        say_allocator(w, &top[i], total, kind, i == 0);
    if (count > 0 && !top[0].is_sure) {
        say(w, "So few samples are thin evidence; record for longer, or sample more often.");
        note_done(w, true);
    }
    return true;
}
