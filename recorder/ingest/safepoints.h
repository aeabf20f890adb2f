/* Makes an event of each safepoint, from the agent's readings of the JVM's latest one. */
#pragma once

#include "recorder/ingest/open_chunk.h"

/* The latest safepoint. Times are the JVM's. A zeroed one is at the start of a recording. */
struct safepoint_log {
    struct stream_safepoint latest; /* all that its readings have told */
    /* The JVM's totals as they were before it. */
    uint64_t sync_total_before, total_before;
    bool is_added;
};

void safepoints_take(struct safepoint_log *log, struct open_chunk *chunk,
                     const struct stream_safepoint *record);
/* At the end of the recording: adds one that is still under way. */
void safepoints_finish(struct safepoint_log *log, struct open_chunk *chunk);
