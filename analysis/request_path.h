/* Where a request was at each moment: the path that its reply waited for. */
#pragma once

#include "analysis/request_index.h"
#include "analysis/span_split.h"

enum step_kind {
    STEP_RUN,        /* on the leg's thread */
    STEP_NEARBY,     /* on that thread, as far as its events show: it had the request at one end */
    STEP_UNREAD,     /* in its socket, or in the server's queue, until that thread took it */
    STEP_QUEUED,     /* as a task, until that thread ran it */
    STEP_TIMER,      /* as a task that was not yet due */
    STEP_UNFOLLOWED, /* on no thread that is known */
};

/* Where the request waited for a task that it had handed to another thread. */
struct join_site {
    stack_id stack;  /* 0 when the step is in no such task */
    bool is_slowest; /* other tasks ran beside this one, and had ended before it */
};

struct step {
    enum step_kind kind;
    struct window time;
    struct leg leg;      /* only its thread is set where no probe saw it, and that can be 0 */
    size_t first_charge; /* set by request_split: its charges run up to the next step's */
    struct join_site joined;
};

/* Set the first two fields, and release it with free(steps.items). */
struct request_path {
    const struct request_index *index;
    struct splitter *splitter;   /* for its unmounts, and its bound on work */
    ARRAY_OF(struct step) steps; /* of the last request traced: all its time, the latest first */

    struct leg_range legs;
    struct join_site joined; /* for the steps that are being added */
    struct window left;      /* the part that has no step yet */
};

/*
 * `probe` gives the legs. It is `request` itself, or its match, or NULL. When memory is short, the
 * splitter's `out_of_memory` is set.
 */
void request_path_trace(struct request_path *path, const struct request *request,
                        const struct request *probe, bool open);

/* Whether the thread's stacks around this time show an event loop. */
bool thread_is_event_loop(const struct evidence *e, thread_id thread, uint64_t time);
