/* GC pauses: they go into the chunk, and the recent ones are kept to explain waits by. */
#pragma once

#include "recorder/ingest/open_chunk.h"

enum {
    RECENT_PAUSES = 256
};

/* A zeroed one is at the start of a recording. */
struct pause_log {
    struct gc_pause recent[RECENT_PAUSES]; /* a ring */
    uint64_t count;
    uint64_t total_ns; /* of those that began inside the recording */
};

void pauses_take(struct pause_log *log, struct open_chunk *chunk,
                 const struct stream_gc_pause *record, size_t cause_size);
/* Whether a recent pause overlaps this time. */
bool pauses_meet(const struct pause_log *log, uint64_t start, uint64_t end);
