#include "agent/runtime/gate.h"

#include <unistd.h>

#define USERS_TIMEOUT_NS (5 * NS_PER_S)

bool gate_close(struct gate *gate)
{
    atomic_store(&gate->object, NULL);
    uint64_t deadline = monotonic_ns() + USERS_TIMEOUT_NS;
    while (atomic_load(&gate->users) != 0) {
        if (monotonic_ns() > deadline)
            return false;
        usleep(200);
    }
    return true;
}
