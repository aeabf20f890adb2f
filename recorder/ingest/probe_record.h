/* A record from one of the agent's probes, as the parts of ingest get it. */
#pragma once

#include "common/protocol/stream_probes.h"
#include "recorder/ingest/threads.h"

struct probe_record {
    uint32_t type;
    const void *body; /* aligned to 8 bytes */
    size_t size;
    /* Set for a record that came with a stack, and else 0. */
    struct live_thread *thread;
    stack_id stack;
    bool incomplete; /* the stack does not reach its root */
};
