/*
 * Tells the recorder of safepoints. The JVM has no event for them, so we look at what it has noted
 * of the latest: whenever the sampler's thread wakes, and in each GC pause.
 */
#pragma once

#include "agent/transport/outbox.h"
#include "jvm/layout/safepoints.h"

struct safepoint_watch {
    struct outbox *outbox; /* NULL when safepoints cannot be watched */
    struct safepoint_variables variables;
    _Atomic uint64_t sent;            /* a hash of the last reading that was sent */
    _Atomic uint64_t count, total_ns; /* of all safepoints, at that reading */
    _Atomic uint64_t last_missed;     /* when one last went by unseen, or without its name */
};

void safepoint_watch_init(struct safepoint_watch *watch, const struct settings *settings,
                          struct outbox *outbox);
/* Sends a reading if it is news. Returns when to look again, at the latest. Any thread may call. */
uint64_t safepoint_watch_look(struct safepoint_watch *watch, uint64_t now);
