/*
 * --live. The agent follows sampled objects in numbered slots, and a census says which slots still
 * hold a reachable object. This keeps each slot's allocation for as long as the recording lasts.
 */
#pragma once

#include "profile/copy.h"
#include "recorder/ingest/probe_record.h"

struct live_objects;

/* NULL when memory is short. */
struct live_objects *live_objects_new(void);
/* Accepts NULL. */
void live_objects_free(struct live_objects *live);

/* The object that this event allocated takes the slot, which is below LIVE_SLOTS. */
void live_objects_put(struct live_objects *live, uint32_t slot, const struct event *allocation,
                      struct thread_identity *thread);
/* Replaces the chunk's live events. False when the record is malformed. */
MUST_CHECK bool live_objects_take_census(struct live_objects *live, struct open_chunk *chunk,
                                         const struct probe_record *record);
/* After a seal: moves the stacks that it holds to the new chunk. */
void live_objects_carry(struct live_objects *live, struct copier *copier);
