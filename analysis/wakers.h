/* Follows a wait to the threads that it was for, and on through their own waits. */
#pragma once

#include "analysis/holds.h"
#include "analysis/thread_requests.h"

/* Set `evidence` in a zeroed one. Its indexes are built when the first wait needs them. */
struct follower {
    const struct evidence *evidence;
    ARRAY_OF(struct behind) found; /* since follower_begin */
    bool out_of_memory;

    bool is_built;
    struct holds holds;
    struct thread_requests requests;
    ARRAY_OF(struct relative) relatives; /* the threads, by family */
    ARRAY_OF(struct hold) candidates;
    uint64_t steps_spent;
    struct budget granted, budget; /* for the request or call at hand, and what is left of that */
};

void follower_release(struct follower *f);

/* Begins a request or a call. The work on each is bounded, and so is that on all together. */
void follower_begin(struct follower *f);
/* Whether that bound has left some of its waits unfollowed. */
static inline bool follower_ran_out(const struct follower *f)
{
    return !f->budget.steps;
}

/* Whether this event of the evidence's `waits` is a wait for another thread. */
bool is_wait_for_thread(const struct evidence *e, const struct event *event);
/* Adds what was behind the part of such a wait that is within `w`. */
void follow_wait(struct follower *f, const struct moment *wait, struct window w);
/*
 * Adds what was ahead of a task that was queued during `w`, and that `taker` then ran. With
 * `is_shared`, any thread of its pool could have.
 */
void follow_queue(struct follower *f, thread_id taker, struct window w, bool is_shared);
