#include "agent/runtime/flags.h"

#include <errno.h>
#include <pthread.h>

#define CLAIM_TIMEOUT_NS NS_PER_S

static struct {
    pthread_mutex_t lock; /* for what follows */
    pthread_cond_t changed;
    bool claimed, jvm_exiting;
    uint32_t flags;
} state = { .lock = PTHREAD_MUTEX_INITIALIZER };

static void init_once(void)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&state.changed, &attributes);
    pthread_condattr_destroy(&attributes);
}

void flags_init(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, init_once);
}

/* With the lock held. False at the deadline. */
static bool wait_for_change(uint64_t deadline)
{
    struct timespec until = { (time_t)(deadline / NS_PER_S), (long)(deadline % NS_PER_S) };
    return deadline != 0 && pthread_cond_timedwait(&state.changed, &state.lock, &until) == 0;
}

void flags_set(uint32_t flags)
{
    pthread_mutex_lock(&state.lock);
    state.flags |= flags;
    pthread_cond_broadcast(&state.changed);
    pthread_mutex_unlock(&state.lock);
}

void flags_clear(uint32_t flags)
{
    pthread_mutex_lock(&state.lock);
    state.flags &= ~flags;
    pthread_mutex_unlock(&state.lock);
}

uint32_t flags_wait(uint32_t any, uint64_t deadline)
{
    pthread_mutex_lock(&state.lock);
    while (!(state.flags & any) && wait_for_change(deadline))
        continue;
    uint32_t set = state.flags & any;
    pthread_mutex_unlock(&state.lock);
    return set;
}

uint32_t flags_get(uint32_t any)
{
    return flags_wait(any, 0);
}

int flags_claim_recording(void)
{
    uint64_t deadline = monotonic_ns() + CLAIM_TIMEOUT_NS;
    pthread_mutex_lock(&state.lock);
    while (state.claimed && wait_for_change(deadline))
        continue;
    int rc = state.jvm_exiting ? -ESRCH : state.claimed ? -EBUSY : 0;
    if (rc == 0) {
        state.claimed = true;
        state.flags = 0;
    }
    pthread_mutex_unlock(&state.lock);
    return rc;
}

void flags_release_recording(void)
{
    pthread_mutex_lock(&state.lock);
    state.claimed = false;
    state.flags = FLAG_STOP_WANTED | FLAG_ALL_QUEUED | FLAG_ALL_SENT | FLAG_LINK_CLOSED;
    pthread_cond_broadcast(&state.changed);
    pthread_mutex_unlock(&state.lock);
}

bool flags_note_jvm_exit(void)
{
    pthread_mutex_lock(&state.lock);
    state.jvm_exiting = true;
    bool claimed = state.claimed;
    pthread_mutex_unlock(&state.lock);
    return claimed;
}

bool flags_jvm_is_exiting(void)
{
    pthread_mutex_lock(&state.lock);
    bool exiting = state.jvm_exiting;
    pthread_mutex_unlock(&state.lock);
    return exiting;
}
