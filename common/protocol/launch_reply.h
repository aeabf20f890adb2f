/* How the agent starts a recorder of its own, and what it hears before the stream begins. */
#pragma once

#include "common/error.h"

/* The recorder is run as: everytick LAUNCH_COMMAND -- OPTIONS, with the connection on LAUNCH_FD. */
#define LAUNCH_COMMAND "serve-agent"

enum {
    LAUNCH_FD = 3
};

struct launch_reply {
    int32_t code; /* 0 or -errno */
    struct error error;
};

_Static_assert(sizeof(struct launch_reply) == 1028, "an older agent may start this recorder");
