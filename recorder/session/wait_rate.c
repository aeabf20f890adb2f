#include "recorder/session/wait_rate.h"

#include "profile/accounting.h"

#define WINDOW_NS (200 * NS_PER_MS)
#define IDLE_SHARE 0.2 /* of the rate, when both kinds want more than their share */

void wait_rate_start(struct wait_rate *rate, uint64_t per_second, uint64_t least_ns, uint64_t now)
{
    rate->least_ns = rate->busy_ns = rate->idle_ns = least_ns;
    rate_limit_start(&rate->busy, per_second, now);
    rate_limit_start(&rate->idle, per_second, now);
}

static double lesser(double a, double b)
{
    return a < b ? a : b;
}

static uint64_t steer(uint64_t threshold, double load, uint64_t least)
{
    return rate_limit_steer(threshold, load, least, UINT32_MAX);
}

bool wait_rate_adjust(struct wait_rate *rate, uint64_t now)
{
    uint64_t elapsed = now - min_u64(now, rate->busy.window_start);
    uint64_t window_allows = MOST_WAITS_PER_SECOND * WINDOW_NS / NS_PER_S;
    if (elapsed == 0 ||
        (elapsed < WINDOW_NS && rate->busy.count + rate->idle.count < 2 * window_allows))
        return false;

    /* Each kind may use what the other leaves. */
    double busy = rate_limit_end_window(&rate->busy, now);
    double idle = rate_limit_end_window(&rate->idle, now);
    double load = busy / (1 - lesser(idle, IDLE_SHARE));
    double share_of_most = (double)rate->busy.per_second / MOST_WAITS_PER_SECOND;
    uint64_t for_rate = steer(rate->busy_ns, load, rate->least_ns);
    uint64_t for_most = steer(rate->busy_ns, load * share_of_most, rate->least_ns);
    rate->busy_ns = max_u64(for_most, min_u64(for_rate, LONG_WAIT_NS));
    rate->idle_ns = steer(rate->idle_ns, idle / (1 - lesser(busy, 1 - IDLE_SHARE)), rate->busy_ns);
    return true;
}
