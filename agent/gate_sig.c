/* The way into the current recording for handlers and callbacks, which may come at any time. */
#include "agent/agent.h"
#include "agent/probes/probe.h"

struct agent agent;

struct recording *agent_enter(void)
{
    if (!atomic_load_explicit(&agent.recording, memory_order_relaxed))
        return NULL;
    atomic_fetch_add(&agent.users, 1);
    struct recording *r = atomic_load(&agent.recording);
    if (!r)
        agent_leave();
    return r;
}

void agent_leave(void)
{
    atomic_fetch_sub(&agent.users, 1);
}

bool agent_send(uint32_t type, const void *body, size_t size)
{
    struct recording *r = agent_enter();
    if (!r)
        return false;
    bool sent = ring_push(&r->ring, type, body, size, RING_RESERVE / 2);
    agent_leave();
    return sent;
}

bool send_counted(struct recording *r, uint32_t type, const void *body, size_t size)
{
    bool sent = ring_push(&r->ring, type, body, size, RING_RESERVE / 4);
    if (!sent)
        atomic_fetch_add(&r->records_dropped, 1);
    return sent;
}

bool send_moment(struct recording *r, uint32_t type, uint32_t tid, uint64_t time)
{
    struct stream_moment moment = { .time = time, .tid = tid };
    return send_counted(r, type, &moment, sizeof moment);
}
