#include "recorder/ingest/pauses.h"

void pauses_take(struct pause_log *log, struct open_chunk *chunk,
                 const struct stream_gc_pause *record, size_t cause_size)
{
    struct gc_pause pause = { .time = time_from_agent(chunk, record->time),
                              .duration = record->duration };
    log->recent[log->count++ % RECENT_PAUSES] = pause;
    if (!chunk->start)
        return;
    log->total_ns += pause.time >= chunk->start ? pause.duration : 0;

    /* One that began before the recording, or outlasts it, counts for its part. */
    uint64_t from = max_u64(pause.time, chunk->start);
    uint64_t to = min_u64(pause.time + pause.duration, chunk->end);
    if (from > to)
        return;
    struct profile *p = chunk->profile;
    string_id cause =
        cause_size ? profile_string_n(p, record->cause, cause_size) : profile_string(p, "unknown");
    (void)profile_add_pause(
        p, (struct gc_pause){ .time = from, .duration = to - from, .cause = cause });
}

bool pauses_meet(const struct pause_log *log, uint64_t start, uint64_t end)
{
    for (uint64_t age = 1; age <= min_u64(log->count, RECENT_PAUSES); age++) {
        const struct gc_pause *pause = &log->recent[(log->count - age) % RECENT_PAUSES];
        if (pause->time + pause->duration < start)
            return false;
        if (pause->time <= end)
            return true;
    }
    return false;
}
