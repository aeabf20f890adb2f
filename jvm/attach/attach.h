/* Getting the agent into a running JVM, and a connection to it. */
#pragma once

#include "jvm/attach/limits.h"

/*
 * Loads the agent at `library` into the JVM, with the option "connect=SOCKET", and returns the
 * connection that the agent makes to that socket, or -errno. Sends no signal to a process that it
 * could kill, refuses a JVM that has no room for `needs`, gives up after a bounded time, and leaves
 * no file behind. -EBUSY says that the JVM is being recorded already. It waits for a JVM that is
 * just starting, and refreshes `jvm`.
 */
MUST_CHECK int attach_agent(struct process *jvm, const char *library,
                            const struct recording_needs *needs, struct error *err);
/* The refusals that can be made without touching the process. Returns 0 or -errno. */
MUST_CHECK int attach_check(struct process *jvm, const struct recording_needs *needs,
                            struct error *err);
