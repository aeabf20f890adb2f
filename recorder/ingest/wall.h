/* Turns the changes that wall sampling reports into stretches of time. */
#pragma once

#include "profile/copy.h"
#include "recorder/ingest/threads.h"
#include "recorder/ingest/waits.h"

/* A zeroed one needs its first two fields. Without a wall track, its functions do nothing. */
struct wall_stretches {
    struct open_chunk *chunk;
    struct wait_explainer *waits;

    size_t stackless; /* of all threads */
    bool stopped;     /* the JVM is, from outside */
};

/* From `time` on the thread is where `seen` says, or is running if that is NULL. */
void wall_change(struct wall_stretches *wall, struct live_thread *thread, uint64_t time,
                 const struct taken_stack *seen);
/* The stack for which a running thread was asked. */
void wall_take_stack(struct wall_stretches *wall, struct live_thread *thread,
                     const struct taken_stack *taken);
/* Puts the thread's time up to `time` in the chunk, and lets its stretch go on from there. */
void wall_cut(struct wall_stretches *wall, struct live_thread *thread, uint64_t time);
/* The same for a seal, which leaves a stretch whole while its stack or cause may still change. */
void wall_seal(struct wall_stretches *wall, struct live_thread *thread, uint64_t time);
/* Stops waiting for the stacks of stretches that ended before `time`. */
void wall_expire(struct wall_stretches *wall, struct live_thread *thread, uint64_t time);
/* Puts all of the thread's time up to `time` in the chunk, and forgets it. */
void wall_end(struct wall_stretches *wall, struct live_thread *thread, uint64_t time);
/* Forgets the thread, with the time that is in no chunk yet. */
void wall_forget(struct wall_stretches *wall, struct live_thread *thread);
/* Since when the thread has been asleep in one place; 0 if it is not, or that is not known. */
uint64_t wall_still_since(const struct live_thread *thread);
/* For a thread that is still: whether it waits for a lock. */
bool wall_waits_for_lock(struct wall_stretches *wall, const struct live_thread *thread);
/* After a seal: moves the stacks that it holds to the new chunk. */
void wall_carry(struct live_thread *thread, struct copier *copier);
