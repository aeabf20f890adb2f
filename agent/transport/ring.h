/* The queue of records for the recorder: any thread or handler adds, and one thread takes. */
#pragma once

#include "common/protocol/stream.h"

#include <stdatomic.h>

enum {
    RING_SIZE = 4 << 20,
    /* Stacks leave this much free, so that rarer records still fit when the recorder is slow. */
    RING_RESERVE = RING_SIZE / 8,
};

/* A zeroed one is empty. */
struct ring {
    _Atomic uint64_t head __attribute__((aligned(64))); /* bytes ever reserved */
    _Atomic uint64_t tail __attribute__((aligned(64))); /* bytes ever taken */
    uint64_t complete;                                  /* the taker's: where whole records end */
    _Atomic uint64_t words[RING_SIZE / 8] __attribute__((aligned(64)));
};

/* Copies a record; false when that would leave less than `keep_free`. Never waits. */
SIGNAL_SAFE bool ring_push(struct ring *ring, uint32_t type, const void *body, size_t size,
                           size_t keep_free);
SIGNAL_SAFE size_t ring_used(struct ring *ring);
/* For the taker: the next bytes of the stream that lie in one piece. Returns how many. */
SIGNAL_SAFE size_t ring_peek(struct ring *ring, const void **bytes);
SIGNAL_SAFE void ring_take(struct ring *ring, size_t size);
