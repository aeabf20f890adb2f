/* The chunk that ingest is filling, and the recording's clock. Times in here are the profile's. */
#pragma once

#include "profile/profile.h"
#include "recorder/ingest/setup.h"

/* No record may claim a longer duration or a larger object, so that sums stay far from overflow. */
#define MAX_RECORD_AMOUNT (UINT64_C(1) << 56)

struct open_chunk {
    const struct ingest_setup *setup;
    struct profile *profile;
    uint32_t number; /* from 1; ids that were cached under another number are void */
    /* NULL where the plan leaves it out. A source is one of the plan's: cpu, or a perf event. */
    struct track *tracks[EVENT_KIND_COUNT], *sources[MAX_EVENTS];

    /* Of the whole recording. The start is 0, and the end UINT64_MAX, until they are known. */
    uint64_t start, end;
    uint64_t samples;
};

/* Goes on in the empty `next`, and gives it the JVM's description, the tracks and the notes. */
void open_chunk_begin(struct open_chunk *chunk, struct profile *next);
/* The track of a kind that no plan names, which is added on first use. It may be NULL. */
struct track *open_chunk_late_track(struct open_chunk *chunk, enum event_kind kind);
/* Adds an event, and counts its samples. */
void open_chunk_add(struct open_chunk *chunk, struct track *track, const struct event *event);

/* From our CLOCK_MONOTONIC. */
static inline uint64_t time_from_kernel(const struct open_chunk *chunk, uint64_t monotonic)
{
    return monotonic + chunk->setup->epoch_offset_ns;
}

/* From the JVM's, which differs inside a time namespace. */
static inline uint64_t time_from_agent(const struct open_chunk *chunk, uint64_t monotonic)
{
    return time_from_kernel(chunk, monotonic - (uint64_t)chunk->setup->clock_offset_ns);
}

static inline bool is_in_recording(const struct open_chunk *chunk, uint64_t time)
{
    return time >= chunk->start && time <= chunk->end;
}

/* What a running total has gained beyond *counted, which then counts that too. */
static inline uint64_t gain_since(uint64_t *counted, uint64_t total)
{
    uint64_t gain = total - min_u64(total, *counted);
    *counted += gain;
    return gain;
}
