/* The queue of records for the recorder: any thread or handler adds, and one thread takes. */
#pragma once

#include "common/protocol/stream.h"

#include <stdatomic.h>

/* How much of the ring a record must leave free, so that rarer ones fit when the recorder is slow.
 */
enum ring_priority {
    RING_STACK = 3, /* one part in 2^3 */
    RING_PROBE,
    RING_NOTICE,
    RING_TOTALS,
    RING_CONTROL = 63, /* nothing */
};

/* Starts zeroed, but for `words`, which are `size` zero bytes. `size` is a power of two. */
struct ring {
    _Atomic uint64_t *words;
    size_t size;
    _Atomic uint64_t head __attribute__((aligned(64))); /* bytes ever reserved */
    _Atomic uint64_t tail __attribute__((aligned(64))); /* bytes ever taken */
    uint64_t complete;                                  /* the taker's: where whole records end */
};

/* Copies a record; false when there is no room. Never waits. */
SIGNAL_SAFE bool ring_push(struct ring *ring, uint32_t type, const void *body, size_t size,
                           enum ring_priority priority);
SIGNAL_SAFE size_t ring_used(struct ring *ring);
/* For the taker: the next bytes of the stream that lie in one piece. Returns how many. */
SIGNAL_SAFE size_t ring_peek(struct ring *ring, const void **bytes);
SIGNAL_SAFE void ring_take(struct ring *ring, size_t size);
