/* A time is written after its key, but before the connection is handed to a worker. */
#include "agent/probes/served/arrivals.h"

static uint32_t set_of(uint32_t key)
{
    return (uint32_t)(hash_mix(hash_mix(0, key), 0) % ARRIVAL_SETS);
}

/* The way that has the key, or else one that is free, or else the oldest. */
static uint32_t choose_way(struct arrivals *a, uint32_t set, uint32_t key)
{
    uint32_t best = 0;
    uint64_t oldest = UINT64_MAX;
    for (uint32_t way = 0; way < ARRIVAL_WAYS; way++) {
        uint32_t held = a->keys[set][way];
        uint64_t time = held ? a->times[set][way] : 0;
        if (held == key)
            return way;
        if (held && !time) /* another thread is filling it or emptying it */
            continue;
        if (time < oldest) {
            oldest = time;
            best = way;
        }
    }
    return best;
}

void arrivals_note(struct arrivals *a, uint32_t key, uint64_t time)
{
    uint32_t set = set_of(key), way = choose_way(a, set, key);
    uint32_t held = a->keys[set][way];
    if (atomic_compare_exchange_strong(&a->keys[set][way], &held, key))
        a->times[set][way] = time;
}

uint64_t arrivals_take(struct arrivals *a, uint32_t key)
{
    uint32_t set = set_of(key);
    for (uint32_t way = 0; way < ARRIVAL_WAYS; way++) {
        uint32_t held = key;
        if (a->keys[set][way] != key)
            continue;
        uint64_t time = atomic_exchange(&a->times[set][way], 0);
        return atomic_compare_exchange_strong(&a->keys[set][way], &held, 0) ? time : 0;
    }
    return 0;
}
