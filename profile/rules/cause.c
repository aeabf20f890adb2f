#include "profile/rules/cause.h"

static const struct {
    const char *key, *label, *title;
} NAMES[REQUEST_CAUSE_COUNT] = {
    [CAUSE_CPU] = { "cpu", "CPU", "CPU" },
    [CAUSE_GC] = { "gc", "GC", "GC" },
    [CAUSE_LOCK] = { "lock", "locks", "Lock" },
    [CAUSE_IO] = { "io", "I/O", "I/O" },
    [CAUSE_SLEEP] = { "sleep", "sleep", "Sleep" },
    [CAUSE_PARK] = { "park", "park or wait", "Park" },
    [CAUSE_RUNQUEUE] = { "runqueue", "waiting for a CPU", "Run queue" },
    [CAUSE_UNMOUNTED] = { "unmounted", "unmounted", "Unmounted" },
    [CAUSE_CLASS_INIT] = { "class_init", "class initializers", "Class init" },
    [CAUSE_STOPPED] = { "stopped", "stopped from outside", "Stopped" },
    [CAUSE_UNKNOWN] = { "unknown", "unknown", "Unknown" },
    [CAUSE_QUEUE] = { "queue", "waiting for a thread", "Queue" },
    [CAUSE_SAFEPOINT] = { "safepoint", "safepoints", "Safepoint" },
    [CAUSE_THROTTLED] = { "throttled", "throttling", "Throttled" },
};

const char *cause_key(enum cause cause)
{
    return NAMES[cause].key;
}

const char *cause_label(enum cause cause)
{
    return NAMES[cause].label;
}

const char *cause_title(enum cause cause)
{
    return NAMES[cause].title;
}

enum cause cause_of_activity(enum activity activity)
{
    switch (activity) {
    case ACTIVITY_RUNNING:
        return CAUSE_CPU;
    case ACTIVITY_RUNQUEUE:
        return CAUSE_RUNQUEUE;
    case ACTIVITY_LOCK:
        return CAUSE_LOCK;
    case ACTIVITY_PARK:
        return CAUSE_PARK;
    case ACTIVITY_SLEEP:
        return CAUSE_SLEEP;
    case ACTIVITY_NETWORK:
    case ACTIVITY_DISK:
    case ACTIVITY_PAGE_FAULT:
        return CAUSE_IO;
    case ACTIVITY_GC:
    case ACTIVITY_SAFEPOINT:
        return CAUSE_GC;
    case ACTIVITY_CLASS_INIT:
        return CAUSE_CLASS_INIT;
    case ACTIVITY_STOPPED:
        return CAUSE_STOPPED;
    default:
        return CAUSE_UNKNOWN;
    }
}
