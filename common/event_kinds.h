/* The kinds of event that can be recorded. */
#pragma once

enum event_kind {
    EVENT_CPU,    /* ns */
    EVENT_WALL,   /* ns */
    EVENT_OFFCPU, /* ns */
    EVENT_ALLOC,  /* bytes */
    EVENT_LIVE,   /* bytes that a census of the heap found still reachable */
    EVENT_LOCK,   /* ns */
    EVENT_PERF,   /* occurrences of a perf event, or the numbers of a collapsed file */
};
