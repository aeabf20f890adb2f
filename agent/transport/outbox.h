/* Where the current recording's records wait to be sent. */
#pragma once

#include "agent/runtime/gate.h"
#include "agent/transport/ring.h"

struct outbox {
    struct ring ring;
    _Atomic uint64_t notices_dropped;
};

/* Holds the current outbox. For this module's two sources alone. */
extern struct gate outbox_gate;

/* The size of the ring on a machine with this many CPUs. */
size_t outbox_size_for(uint32_t cpus);
/* Makes the current outbox. NULL when memory is short. */
struct outbox *outbox_open(void);
/* Accepts NULL. Those who were given the pointer must have finished. */
void outbox_close(struct outbox *outbox);

/* A notice is a rare record, such as a pause or a thread's name. One that is dropped is counted. */
SIGNAL_SAFE bool outbox_send_notice(struct outbox *outbox, uint32_t type, const void *body,
                                    size_t size);
SIGNAL_SAFE bool outbox_send_moment(struct outbox *outbox, uint32_t type, uint32_t tid,
                                    uint64_t time);

/* These are safe on any thread at any time, and do nothing between recordings. */

/* Tells the recorder that the JVM is exiting. False between recordings. */
bool outbox_send_exiting(void);
/* Queues a probe's record. False when it was dropped: the caller counts that. */
SIGNAL_SAFE bool agent_send(uint32_t type, const void *body, size_t size);
/* Tells the user a cause and its fix. */
PRINTF_LIKE(1, 2) void agent_warn(const char *format, ...);
