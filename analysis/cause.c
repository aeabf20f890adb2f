#include "analysis/cause.h"

#include <math.h>

const char *basis_key(enum basis basis)
{
    static const char *const keys[] = {
        [BASIS_CPU] = "cpu",
        [BASIS_WALL] = "wall",
        [BASIS_OFFCPU] = "offcpu",
        [BASIS_WAIT_EVENTS] = "wait_events",
    };
    return keys[basis];
}

/* Three standard deviations of a Poisson count, and a tenth for samples that were lost. */
bool samples_refute(uint64_t sampled_ns, uint64_t ns, uint64_t interval)
{
    return interval && (double)sampled_ns < 0.9 * (double)ns - 3 * sqrt((double)ns * interval);
}
