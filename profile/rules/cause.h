/* The causes among which a request's or a thread's time is divided. */
#pragma once

#include "profile/profile.h"

enum cause {
    CAUSE_CPU, /* from wall samples, this includes waiting for a CPU */
    CAUSE_GC,  /* other safepoints too */
    CAUSE_LOCK,
    CAUSE_IO, /* network, disk and page faults */
    CAUSE_SLEEP,
    CAUSE_PARK,
    CAUSE_RUNQUEUE,
    CAUSE_UNMOUNTED,
    CAUSE_CLASS_INIT,
    CAUSE_STOPPED, /* from outside the JVM */
    CAUSE_UNKNOWN,
    CAUSE_COUNT,
    /* Only a served request's time is divided so finely. */
    CAUSE_QUEUE = CAUSE_COUNT, /* it had no thread */
    CAUSE_SAFEPOINT,           /* but for the collector's */
    CAUSE_THROTTLED,           /* by the cgroup's quota */
    REQUEST_CAUSE_COUNT
};

/* "io": the key in JSON, and the name of its colour on the page. */
const char *cause_key(enum cause cause);
/* "waiting for a CPU": within a sentence. */
const char *cause_label(enum cause cause);
/* "Run queue": in a legend. */
const char *cause_title(enum cause cause);
/* Several activities may have the same cause. */
enum cause cause_of_activity(enum activity activity);
