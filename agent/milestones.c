/* How a recording's threads wait for each other, and how one recording keeps out the next. */
#include "agent/agent.h"

#include <errno.h>

#define CLAIM_PATIENCE_NS NS_PER_S

static void init_once(void)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&agent.changed, &attributes);
    pthread_condattr_destroy(&attributes);
    pthread_mutex_init(&agent.lock, NULL);
}

void milestones_init(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, init_once);
}

/* With the lock held. False at the deadline. */
static bool wait_for_change(uint64_t deadline)
{
    struct timespec until = { (time_t)(deadline / NS_PER_S), (long)(deadline % NS_PER_S) };
    return deadline != 0 && pthread_cond_timedwait(&agent.changed, &agent.lock, &until) == 0;
}

void milestone_reach(uint32_t milestones)
{
    pthread_mutex_lock(&agent.lock);
    agent.milestones |= milestones;
    pthread_cond_broadcast(&agent.changed);
    pthread_mutex_unlock(&agent.lock);
}

void milestone_clear(uint32_t milestones)
{
    pthread_mutex_lock(&agent.lock);
    agent.milestones &= ~milestones;
    pthread_mutex_unlock(&agent.lock);
}

uint32_t milestone_wait(uint32_t any, uint64_t deadline)
{
    pthread_mutex_lock(&agent.lock);
    while (!(agent.milestones & any) && wait_for_change(deadline))
        continue;
    uint32_t reached = agent.milestones & any;
    pthread_mutex_unlock(&agent.lock);
    return reached;
}

int agent_claim(void)
{
    uint64_t deadline = monotonic_ns() + CLAIM_PATIENCE_NS;
    pthread_mutex_lock(&agent.lock);
    while (agent.busy && wait_for_change(deadline))
        continue;
    int rc = agent.jvm_dying ? -ESRCH : agent.busy ? -EBUSY : 0;
    if (rc == 0) {
        agent.busy = true;
        agent.milestones = 0;
    }
    pthread_mutex_unlock(&agent.lock);
    return rc;
}

void agent_unclaim(void)
{
    pthread_mutex_lock(&agent.lock);
    agent.busy = false;
    agent.milestones = STOP_WANTED | ALL_SENT | LINK_CLOSED;
    pthread_cond_broadcast(&agent.changed);
    pthread_mutex_unlock(&agent.lock);
}

bool agent_refuse_claims(void)
{
    pthread_mutex_lock(&agent.lock);
    agent.jvm_dying = true;
    bool busy = agent.busy;
    pthread_mutex_unlock(&agent.lock);
    return busy;
}
