/*
 * The agent's running totals: the JVM's CPU time and safepoints, and what was dropped. Each chunk
 * gets what they gained while it was open.
 */
#pragma once

#include "recorder/ingest/open_chunk.h"

/* A zeroed one is at the start of a recording. */
struct agent_totals {
    struct stream_totals counted; /* as far as they are in a chunk */
    uint64_t other_safepoint_ns;  /* likewise */
};

/* `pause_ns` is the time of all GC pauses so far, which the safepoints' time includes. */
void agent_totals_take(struct agent_totals *totals, struct open_chunk *chunk,
                       const struct stream_totals *now, uint64_t pause_ns);
/* Before a seal: says whether the chunk's safepoint totals are known. */
void agent_totals_seal(const struct agent_totals *totals, struct open_chunk *chunk);
