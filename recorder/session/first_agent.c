#include "recorder/session/first_agent.h"

#include <string.h>

/* Followed by the --span patterns, each ending in NUL. */
struct v1_start {
    uint64_t timer_interval_ns, wall_interval_ns, alloc_interval_bytes, lock_interval_ns;
    uint32_t signal, walker, depth, span_count;
    uint8_t live, snapshots, alloc_optional, lock_optional, unused[4];
};

size_t first_agent_encode(const struct settings *settings, void *body, size_t room)
{
    struct v1_start start = { .timer_interval_ns = settings->intervals[EVENT_CPU],
                              .wall_interval_ns = settings->intervals[EVENT_WALL],
                              .alloc_interval_bytes = settings->intervals[EVENT_ALLOC],
                              .lock_interval_ns = settings->intervals[EVENT_LOCK],
                              .signal = settings->signal,
                              .walker = settings->walker,
                              .depth = settings->depth,
                              .span_count = settings->span_count,
                              .live = settings->intervals[EVENT_LIVE] != 0,
                              .snapshots = settings->intervals[EVENT_OFFCPU] != 0,
                              .alloc_optional = settings->optional[EVENT_ALLOC],
                              .lock_optional = settings->optional[EVENT_LOCK] };
    size_t spans_size = settings_spans_size(settings);
    if (sizeof start + spans_size > room)
        return 0;
    memcpy(body, &start, sizeof start);
    if (spans_size)
        memcpy((char *)body + sizeof start, settings->spans, spans_size);
    return sizeof start + spans_size;
}
