/*
 * The file /tmp/.attach_pidN, which makes SIGQUIT start a JVM's attach listener. Without it, the
 * JVM prints a thread dump: see signal_thread_entry in hotspot/share/runtime/os.cpp.
 */
#pragma once

#include "native/process/process.h"

struct trigger {
    int tmp_fd;
    char name[32];
    bool made; /* by us; another tool's serves as well, but is not ours to remove */
};

/* Returns 0 or -errno. Either way the caller must call one of the two below. */
MUST_CHECK int trigger_make(const struct process *jvm, struct trigger *out, struct error *err);
void trigger_remove(const struct process *jvm, const struct trigger *trigger);
/*
 * For a JVM that has been signalled, but has not looked for the file yet: it cannot during a
 * safepoint. A detached process removes the file once `is_listening`, or once the JVM has ended. It
 * also takes over any flock on jvm->proc_fd. If that process cannot be started, the file stays.
 */
void trigger_remove_later(const struct process *jvm, const struct trigger *trigger,
                          bool (*is_listening)(const struct process *jvm));
