/* Finds what keeps a parked virtual thread on its carrier. */
#pragma once

#include "agent/probes/support.h"
#include "common/protocol/stream_virtual.h"

struct pin {
    enum pin_reason reason;
    jvmtiFrameInfo frame; /* the innermost that pins */
};

/* For a thread that was just seen pinned. */
struct pin pin_find(jthread thread);
