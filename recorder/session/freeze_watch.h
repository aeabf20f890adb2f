/*
 * Notices when the JVM is stopped from outside: by a signal, a debugger or its cgroup's freezer.
 * The agent's wall sampler is stopped with it, so only the recorder can see that.
 */
#pragma once

#include "native/process/process.h"

/* A zeroed one is at the start of a recording. Times are CLOCK_MONOTONIC. */
struct freeze_watch {
    uint64_t checked_at, cpu_ns;
    uint64_t running_at; /* the latest sign of life */
    bool frozen;
};

/*
 * Cheap enough for every poll. `last_heard` is when the agent's latest record came. True when
 * `frozen` has changed, which it then did at about `running_at`.
 */
bool freeze_watch_check(struct freeze_watch *watch, const struct process *jvm, uint64_t last_heard);
