/* What other threads did while a request or a call waited for them, and its totals. */
#pragma once

#include "analysis/cause.h"
#include "profile/id_table.h"
#include "profile/rules/stack_facts.h"

/* What a thread had to do with another's wait. */
enum relation {
    RELATION_AWAITED,    /* its work ended the wait: for a future, a latch, a condition */
    RELATION_HELD_LOCK,  /* it released the lock that was waited for */
    RELATION_HELD_POOL,  /* it gave back one of the pool's items, or a semaphore's permit */
    RELATION_USING_POOL, /* no waker was seen, but its stack shows it using an item of such a pool
                          */
    RELATION_AHEAD,      /* it serves the queue, and was at other work */
};

/* One thing that a thread did. */
struct doing {
    enum relation relation; /* to the wait that it was behind */
    enum cause cause;
    stack_id stack;
    stack_id held_in; /* `stack`, cut after the method that held the lock or item; 0 if unknown */
    thread_id thread;
    string_id endpoint; /* of the request that the thread was serving; 0 when none is known */
    attributes_id attributes;
};

/*
 * A part of a wait, and where following it ended. If the thread waited for was itself waiting for a
 * third, `via` is that wait and `root` is what the third did, or the last of a longer chain.
 */
struct behind {
    uint64_t ns;
    struct doing root, via;
    uint32_t hops;        /* 1 when there is no `via` */
    uint32_t charge;      /* in one request's list: the index of the charge that it explains */
    uint64_t holder_ns;   /* in a total: the time of the root's endpoint or threads, in any code */
    bool several_threads; /* in a total: the root's thread is one of several of its pool */
};

enum {
    BEHIND_LISTED = 5
};

struct behind_list {
    struct behind items[BEHIND_LISTED]; /* most first, but see culprit_take_behind */
    size_t count;
};

/* Adds up what was behind many waits, apart for each group of them. A zeroed one is empty. */
struct behind_tally {
    struct key_set group_keys, holder_keys, entry_keys;
    ARRAY_OF(struct behind_group) groups;
    ARRAY_OF(uint64_t) holder_ns;
    ARRAY_OF(struct behind_entry) entries;
};

/* False when memory is short. */
MUST_CHECK bool behind_tally_add(struct behind_tally *tally, const struct profile *p,
                                 const struct stack_facts *facts, uint64_t group,
                                 const struct behind *behind);
/* The heaviest of a group. Samples can overstate them, so all of it is scaled to fit `room_ns`. */
struct behind_list behind_tally_top(const struct behind_tally *tally, uint64_t group,
                                    uint64_t room_ns);
void behind_tally_release(struct behind_tally *tally);

/* What the thread that was waited for directly was doing. */
static inline const struct doing *behind_nearest(const struct behind *behind)
{
    return behind->hops > 1 ? &behind->via : &behind->root;
}

/* Equal for threads whose names differ only in a final number, as a pool's do; 0 for any other. */
uint32_t pool_name_hash(const struct profile *p, thread_id thread);
/* Equal for the threads of one such pool in one JVM. Any other thread has a family of its own. */
uint64_t thread_family(const struct profile *p, thread_id thread);
/* "held_lock" */
const char *relation_key(enum relation relation);
