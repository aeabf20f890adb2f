/*
 * The agent of release 0.1.0, which speaks version 1 of the stream. Its greeting has no
 * capabilities, it takes its settings as one fixed structure, and it hangs up on a request that it
 * does not know. Its records are those of today, or their beginnings.
 */
#pragma once

#include "common/protocol/settings.h"
#include "common/protocol/stream.h"

enum {
    FIRST_AGENT_VERSION = 1,
    FIRST_AGENT_EVENT_KINDS = (1 << (EVENT_PERF + 1)) - 1,
};

/* As settings_encode, for the body of STREAM_V1_START. */
MUST_CHECK size_t first_agent_encode(const struct settings *settings, void *body, size_t room);
