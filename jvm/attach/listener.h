/*
 * The client of HotSpot's attach listener: starting it, and asking it one thing. The other side is
 * in hotspot/os/linux/attachListener_linux.cpp.
 */
#pragma once

#include "native/process/process.h"

#include <signal.h>

/* Whether its socket is there. */
bool listener_exists(const struct process *jvm);
/* Connects, first starting the listener with SIGQUIT if need be: `jvm` must be a HotSpot JVM. */
MUST_CHECK int listener_start(const struct process *jvm, struct error *err);
/* Asks over `fd` for an agent to be loaded, and reads the reply as text. Returns 0 or -errno. */
MUST_CHECK int listener_load(const struct process *jvm, int fd, const char *library,
                             const char *options, char *reply, size_t reply_size,
                             struct error *err);

/* Holds back the signals that would end us before we have removed our files. */
void attach_defer_signals(sigset_t *previous);
/* Waits a moment, or until `fd` is readable. Fails when the JVM has exited or we were told to. */
MUST_CHECK int attach_pause(const struct process *jvm, int fd, struct error *err);
