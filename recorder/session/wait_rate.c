#include "recorder/session/wait_rate.h"

#define WINDOW_NS (200 * NS_PER_MS)
#define IDLE_SHARE 0.2 /* of the rate, when both kinds want more than their share */
/* Waits this long are what makes a request slow, so thrift is no reason to miss one. */
#define TELLING_NS (10 * NS_PER_MS)
#define LONGEST_STEP_UP 8.0
#define LONGEST_STEP_DOWN 0.5

struct wait_rate wait_rate_start(uint64_t per_second, uint64_t least_ns, uint64_t now)
{
    return (struct wait_rate){ .per_second = per_second,
                               .least_ns = least_ns,
                               .busy_ns = least_ns,
                               .idle_ns = least_ns,
                               .window_start = now };
}

static double lesser(double a, double b)
{
    return a < b ? a : b;
}

/* Waits are kept about in inverse proportion to the threshold, so one step nearly hits the rate. */
static uint64_t step(uint64_t threshold, double excess, uint64_t least)
{
    double factor =
        excess < LONGEST_STEP_DOWN ? LONGEST_STEP_DOWN : lesser(excess, LONGEST_STEP_UP);
    return max_u64(min_u64((uint64_t)((double)threshold * factor), UINT32_MAX), least);
}

bool wait_rate_adjust(struct wait_rate *rate, uint64_t now)
{
    uint64_t elapsed = now - rate->window_start;
    uint64_t window_allows = MOST_WAITS_PER_SECOND * WINDOW_NS / NS_PER_S;
    if (elapsed == 0 ||
        (elapsed < WINDOW_NS && rate->busy_kept + rate->idle_kept < 2 * window_allows))
        return false;

    /* Each kind may use what the other leaves. */
    double allowed = (double)rate->per_second * (double)elapsed / NS_PER_S;
    double busy = (double)rate->busy_kept / allowed;
    double idle = (double)rate->idle_kept / allowed;
    double left_by_idle = 1 - lesser(idle, IDLE_SHARE);
    double thrift = (double)rate->per_second / MOST_WAITS_PER_SECOND;
    uint64_t thrifty = step(rate->busy_ns, busy / left_by_idle, rate->least_ns);
    uint64_t needed = step(rate->busy_ns, busy * thrift / left_by_idle, rate->least_ns);
    rate->busy_ns = max_u64(needed, min_u64(thrifty, TELLING_NS));
    rate->idle_ns = step(rate->idle_ns, idle / (1 - lesser(busy, 1 - IDLE_SHARE)), rate->busy_ns);
    rate->window_start = now;
    rate->busy_kept = rate->idle_kept = 0;
    return true;
}
