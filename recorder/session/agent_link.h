/* The recorder's end of the stream. The agent is not trusted to be prompt or well-formed. */
#pragma once

#include "common/protocol/stream.h"

enum {
    LINK_BUFFER_SIZE = 4 * STREAM_MAX_RECORD
};

struct agent_link {
    int fd;
    bool closed;
    size_t start, end; /* of the bytes not yet handed out */
    uint64_t buffer[LINK_BUFFER_SIZE / 8];
};

struct link_record {
    uint32_t type;
    const void *body; /* aligned to 8 bytes, and good until the next agent_link_fill */
    size_t size;
};

/* Sends a record, with a descriptor unless that is -1. False when the agent does not take it. */
bool agent_link_send(struct agent_link *link, uint32_t type, const void *body, size_t size, int fd);
/* Reads what has arrived, waiting up to `timeout_ms` for the first of it. True when that filled
 * the buffer, so that more may be waiting. */
bool agent_link_fill(struct agent_link *link, int timeout_ms);
/* 1 with the next whole record, 0 when there is none yet, or -1 when the stream is malformed. */
MUST_CHECK int agent_link_next(struct agent_link *link, struct link_record *out);
