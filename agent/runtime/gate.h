/* Guards an object that signal handlers and callbacks may want at any time, even as it is freed. */
#pragma once

#include "common/base.h"

#include <stdatomic.h>

/* A zeroed one is closed. */
struct gate {
    _Atomic(void *) object;
    _Atomic uint32_t users;
};

SIGNAL_SAFE static inline void gate_leave(struct gate *gate)
{
    atomic_fetch_sub(&gate->users, 1);
}

/* The object, which stays whole until gate_leave; or NULL, and then do not leave. */
SIGNAL_SAFE static inline void *gate_enter(struct gate *gate)
{
    if (!atomic_load_explicit(&gate->object, memory_order_relaxed))
        return NULL;
    atomic_fetch_add(&gate->users, 1);
    void *object = atomic_load(&gate->object);
    if (!object)
        gate_leave(gate);
    return object;
}

static inline void gate_open(struct gate *gate, void *object)
{
    atomic_store(&gate->object, object);
}

/*
 * Waits for the users to leave. False when one does not, as when a debugger holds a thread inside a
 * handler: the object must then be leaked.
 */
MUST_CHECK bool gate_close(struct gate *gate);
