/*
 * When a server's selector found each connection ready. What has come is not known to be a request
 * until a worker has parsed it, and the request then begins at this time.
 */
#pragma once

#include "common/base.h"

#include <stdatomic.h>

enum {
    ARRIVAL_SETS = 1 << 13,
    ARRIVAL_WAYS = 8
};

/* A zeroed one is empty. In a full set, a new connection replaces the oldest. */
struct arrivals {
    _Atomic uint32_t keys[ARRIVAL_SETS][ARRIVAL_WAYS];
    _Atomic uint64_t times[ARRIVAL_SETS][ARRIVAL_WAYS];
};

/* From any thread. `key` is the hash of a connection, and is not 0. */
void arrivals_note(struct arrivals *a, uint32_t key, uint64_t time);
/* Returns the latest time noted, and forgets it. 0 for none. */
uint64_t arrivals_take(struct arrivals *a, uint32_t key);
