#include "agent/transport/outbox.h"

struct gate outbox_gate;

bool agent_send(uint32_t type, const void *body, size_t size)
{
    struct outbox *outbox = gate_enter(&outbox_gate);
    if (!outbox)
        return false;
    bool sent = ring_push(&outbox->ring, type, body, size, RING_PROBE);
    gate_leave(&outbox_gate);
    return sent;
}

bool outbox_send_notice(struct outbox *outbox, uint32_t type, const void *body, size_t size)
{
    bool sent = ring_push(&outbox->ring, type, body, size, RING_NOTICE);
    if (!sent)
        atomic_fetch_add(&outbox->notices_dropped, 1);
    return sent;
}

bool outbox_send_moment(struct outbox *outbox, uint32_t type, uint32_t tid, uint64_t time)
{
    struct stream_moment moment = { .time = time, .tid = tid };
    return outbox_send_notice(outbox, type, &moment, sizeof moment);
}
