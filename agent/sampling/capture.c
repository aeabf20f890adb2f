#include "agent/sampling/capture.h"

#include "agent/runtime/resources.h"
#include "agent/sampling/fault_guard.h"

#include <sys/mman.h>
#include <unistd.h>

#define READERS_TIMEOUT_NS NS_PER_S

enum {
    LEAST_SLOTS = 64,
    SLOTS_PER_CPU = 4, /* a thread that is preempted keeps its slot */
    /* The recorder keeps the descriptions of two such periods. */
    DESCRIPTIONS_PER_PERIOD = 100000,
};

static struct precision precision; /* outlives recordings, as compiled code does */

uint32_t capture_slots_for(uint32_t cpus)
{
    return min_u64(max_u64((uint64_t)cpus * SLOTS_PER_CPU, LEAST_SLOTS), MAX_GUARDED_CALLS);
}

struct capture_pool *capture_pool_new(struct outbox *outbox, const struct libraries *libraries,
                                      uint32_t depth)
{
    uint32_t count = capture_slots_for(machine_cpu_count());
    size_t record_size = sizeof(struct stream_stack) +
                         ((size_t)depth + STREAM_EXTRA_FRAMES) * sizeof(uint64_t) + MAX_PROBE_BODY;
    size_t trace_size = ((size_t)depth + 1) * sizeof(struct asgct_frame);
    size_t each = record_size + trace_size + sizeof(struct names_scratch);
    size_t size = sizeof(struct capture_pool) + count * (sizeof(struct slot) + each);
    struct capture_pool *pool = map_zeroed(size);
    if (!pool)
        return NULL;

    pool->jvm = host_jvm();
    pool->outbox = outbox;
    pool->libraries = libraries;
    pool->depth = depth;
    pool->slot_count = count;
    pool->mapped_size = size;
    pool->names.send = agent_send;
    pool->names.precision = &precision;
    precision.all = pool->jvm->always_precise;
    precision.newest = 0;
    char *buffers = (char *)&pool->slots[count];
    for (uint32_t i = 0; i < count; i++, buffers += each) {
        pool->slots[i].record = (void *)buffers;
        pool->slots[i].trace = (void *)(buffers + record_size);
        pool->slots[i].scratch = (void *)(buffers + record_size + trace_size);
    }
    return pool;
}

void capture_pool_free(struct capture_pool *pool)
{
    if (pool)
        munmap(pool, pool->mapped_size);
}

bool capture_pool_wait(struct capture_pool *pool)
{
    uint64_t deadline = monotonic_ns() + READERS_TIMEOUT_NS;
    for (struct slot *slot = pool->slots; slot < pool->slots + pool->slot_count; slot++) {
        uint32_t turn = atomic_load(&slot->turn);
        while (turn % 2 == 1 && atomic_load(&slot->turn) == turn) {
            if (monotonic_ns() > deadline)
                return false;
            usleep(100);
        }
    }
    return true;
}

void capture_pool_bound_names(struct capture_pool *pool)
{
    if (atomic_load(&pool->names.described) > DESCRIPTIONS_PER_PERIOD &&
        ring_push(&pool->outbox->ring, STREAM_FORGET, NULL, 0, RING_CONTROL))
        names_forget(&pool->names);
}
