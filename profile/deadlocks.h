/* Threads that wait for each other's locks in a cycle, and the threads that wait for those. */
#pragma once

#include "profile/copy.h"
#include "profile/view.h"

enum {
    /* In one profile. Threads behind a cycle may fill half of it, so that cycles still fit. */
    MAX_DEADLOCKED = 2048
};

/* One thread's wait for a lock that will not be released. */
struct deadlocked {
    /* From the earliest time that it is known to have waited, to when it was last seen there. */
    uint64_t time, duration;
    thread_id thread;
    thread_id holder; /* of the lock */
    thread_id cycle;  /* names the deadlock: one thread of the cycle, the same for all its waits */
    stack_id stack;
    string_id lock;  /* the class of the object: "com.shop.Account"; 0 when unknown */
    bool is_monitor; /* or else a lock of java.util.concurrent */
    bool in_cycle;   /* or else behind it */
};

/* Adds a wait. If the profile has that wait already, its time is extended. */
void profile_add_deadlocked(struct profile *p, const struct deadlocked *wait);
/*
 * Adds a chunk's waits to a merged profile, if they meet the window of `view`, which may be NULL.
 * `threads` says what the chunk's threads became.
 */
void deadlocks_merge(struct copier *copier, const struct view *view, const thread_id *threads);
