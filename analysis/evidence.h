/* What the parts of the analysis work from. All of it is borrowed. */
#pragma once

#include "analysis/pauses.h"
#include "analysis/timeline.h"
#include "profile/view.h"

struct evidence {
    const struct view *view;
    const struct profile *profile;
    const struct stack_facts *facts;
    const struct pause_index *pauses;
    enum basis basis;
    struct timeline waits; /* of the offcpu track, else the wall track, else the lock track */
    struct timeline cpu;
};

/* The cause of an event of `waits`. */
static inline enum cause wait_cause(const struct evidence *e, const struct event *event)
{
    return e->waits.track->kind == EVENT_LOCK ? CAUSE_LOCK : event_cause(e->facts, event);
}
