/* Starting the recorder from inside the JVM, for -agentpath and jcmd's JVMTI.agent_load. */
#pragma once

#include "common/error.h"

#include <limits.h>

enum {
    /* There were no options, or none was `start`: load the agent, and wait for an attach. */
    LAUNCH_PRELOAD_ONLY = INT_MIN
};

/*
 * Checks the options, which may be NULL, and starts a detached recorder for this process. Waits,
 * for a bounded time, until it has checked the events and the output file. Returns the connection
 * to it (a blocking, close-on-exec stream socket), -errno with a message for the user, or
 * LAUNCH_PRELOAD_ONLY, for which the message is empty or a notice to print.
 */
MUST_CHECK int launch_recorder(const char *agent_options, struct error *err);
