#include "agent/sampling/sampling.h"

enum phase {
    PHASE_OFF,
    PHASE_ARMED,
    PHASE_ON /* the start time is known to have passed, so the clock need not be read */
};

struct gate sampling_gate;
static _Atomic uint32_t phase;
static _Atomic uint64_t start_time;

void sampling_arm(void)
{
    start_time = UINT64_MAX;
    phase = PHASE_ARMED;
}

void sampling_set_start(uint64_t time)
{
    start_time = time;
}

uint64_t sampling_start_time(void)
{
    return start_time;
}

void sampling_stop(void)
{
    phase = PHASE_OFF;
}

bool sampling_is_armed(void)
{
    return phase != PHASE_OFF;
}

bool sampling_is_on(void)
{
    uint32_t seen = phase;
    if (seen == PHASE_ARMED && monotonic_ns() >= start_time)
        return atomic_compare_exchange_strong(&phase, &seen, PHASE_ON) || seen == PHASE_ON;
    return seen == PHASE_ON;
}
