#include "recorder/ingest/live_objects.h"

#include <stdlib.h>

struct live_objects {
    size_t used; /* no slot from here on has been filled */
    struct slot {
        uint64_t time, weight; /* the weight is 0 in an empty slot */
        struct thread_identity *thread;
        stack_id stack;
    } slots[LIVE_SLOTS];
};

struct live_objects *live_objects_new(void)
{
    return calloc(1, sizeof(struct live_objects));
}

void live_objects_free(struct live_objects *live)
{
    for (size_t i = 0; live && i < live->used; i++)
        identity_hold(&live->slots[i].thread, NULL);
    free(live);
}

void live_objects_put(struct live_objects *live, uint32_t slot, const struct event *allocation,
                      struct thread_identity *thread)
{
    struct slot *object = &live->slots[slot];
    object->time = allocation->time;
    object->weight = allocation->weight;
    object->stack = allocation->stack;
    identity_hold(&object->thread, thread);
    live->used = max_u64(live->used, slot + 1);
}

bool live_objects_take_census(struct live_objects *live, struct open_chunk *chunk,
                              const struct probe_record *record)
{
    const struct probe_census *census = record->body;
    struct track *track = chunk->tracks[EVENT_LIVE];
    if (!track || record->size < sizeof *census || census->shift > MAX_KEEP_SHIFT)
        return false;
    chunk->profile->census_time = 1; /* until the seal, which knows the time */
    track->events.count = 0;
    for (size_t slot = 0; slot < live->used; slot++) {
        const struct slot *object = &live->slots[slot];
        if (object->weight && census->reachable[slot / 64] >> slot % 64 & 1)
            profile_add_event(chunk->profile, track,
                              &(struct event){ .time = object->time,
                                               .weight = object->weight << census->shift,
                                               .count = 1,
                                               .thread = identity_id(chunk, object->thread),
                                               .stack = object->stack,
                                               .activity = ACTIVITY_RUNNING });
    }
    return true;
}

void live_objects_carry(struct live_objects *live, struct copier *copier)
{
    for (size_t i = 0; i < live->used; i++)
        live->slots[i].stack = copy_stack(copier, live->slots[i].stack);
}
