/* Free space is all zero, and a record's header is written last: a header marks a whole record. */
#include "agent/transport/ring.h"

#include <string.h>

static size_t offset_of(const struct ring *ring, uint64_t position)
{
    return position & (ring->size - 1);
}

static _Atomic uint64_t *header_at(struct ring *ring, uint64_t position)
{
    return &ring->words[offset_of(ring, position) / 8];
}

bool ring_push(struct ring *ring, uint32_t type, const void *body, size_t size,
               enum ring_priority priority)
{
    struct stream_header header = { size, type };
    size_t total = sizeof header + stream_padded(size);
    size_t keep_free = ring->size >> priority;
    if (size > STREAM_MAX_RECORD)
        return false;

    /* Reading the tail first means that it is never ahead of the head that it is set against. */
    uint64_t tail = atomic_load_explicit(&ring->tail, memory_order_acquire);
    uint64_t head = atomic_load_explicit(&ring->head, memory_order_relaxed);
    do {
        if (head + total + keep_free - tail > ring->size)
            return false;
    } while (!atomic_compare_exchange_weak(&ring->head, &head, head + total));

    size_t offset = offset_of(ring, head + sizeof header);
    size_t first = min_u64(size, ring->size - offset);
    if (first > 0)
        memcpy((char *)ring->words + offset, body, first);
    if (size > first)
        memcpy((char *)ring->words, (const char *)body + first, size - first);

    uint64_t word;
    memcpy(&word, &header, sizeof word);
    atomic_store_explicit(header_at(ring, head), word, memory_order_release);
    return true;
}

size_t ring_used(struct ring *ring)
{
    uint64_t tail = atomic_load(&ring->tail);
    return atomic_load(&ring->head) - tail;
}

size_t ring_peek(struct ring *ring, const void **bytes)
{
    uint64_t head = atomic_load(&ring->head);
    while (ring->complete < head) {
        uint64_t word = atomic_load_explicit(header_at(ring, ring->complete), memory_order_acquire);
        if (word == 0)
            break;
        struct stream_header header;
        memcpy(&header, &word, sizeof header);
        ring->complete += sizeof header + stream_padded(header.size);
    }
    uint64_t tail = atomic_load_explicit(&ring->tail, memory_order_relaxed);
    *bytes = (char *)ring->words + offset_of(ring, tail);
    return min_u64(ring->complete - tail, ring->size - offset_of(ring, tail));
}

void ring_take(struct ring *ring, size_t size)
{
    uint64_t tail = atomic_load_explicit(&ring->tail, memory_order_relaxed);
    memset((char *)ring->words + offset_of(ring, tail), 0, size);
    atomic_store_explicit(&ring->tail, tail + size, memory_order_release);
}
