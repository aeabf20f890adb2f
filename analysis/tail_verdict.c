#include "analysis/tail_verdict.h"

enum {
    /* The tail is slow if its requests took this long on average, */
    SLOW_NS = 50 * NS_PER_MS,
    /* or this much longer than the median, */
    EXCESS_NS = 20 * NS_PER_MS,
    /* or half as much longer and so many times the median, */
    FAR_TIMES = 10,
    /* or if one of them took this long. */
    LONG_NS = 200 * NS_PER_MS,
    FEW_REQUESTS = 20,
    CLIENT_EXCESS_NS = 5 * NS_PER_MS, /* less is the network, and the generator's own rounding */
};

static bool took_long(const struct served_report *served)
{
    const struct latency *all = &served->latency;
    uint64_t mean = served->gc.slow ? served->gc.slow_ns / served->gc.slow : all->p99_ns;
    uint64_t excess = mean - min_u64(mean, all->p50_ns);
    if (mean >= SLOW_NS || all->max_ns >= LONG_NS)
        return true;
    /* A cause that costs less than a usual request takes may be what every request does. */
    const struct culprits *culprits = &served->culprits;
    if (culprits->list.count && served->gc.slow &&
        culprits->list.items[0].ns / served->gc.slow < all->p50_ns)
        return false;
    return excess >= EXCESS_NS || (excess >= EXCESS_NS / 2 && mean / FAR_TIMES >= all->p50_ns);
}

bool client_waited_longer(const struct analysis *a, uint64_t p99_ns)
{
    return a->requests && a->requests->p99_ns / 2 > p99_ns &&
           a->requests->p99_ns - p99_ns > CLIENT_EXCESS_NS;
}

enum tail_verdict tail_verdict_of(const struct analysis *a)
{
    const struct served_report *served = &a->served;
    struct slow_option slow = a->options.report.slow;
    bool user_chose = slow.ns || slow.percentile > 0;
    if (served->latency.count && served->latency.max_ns >= served->threshold_ns &&
        (user_chose || took_long(served)))
        return served->culprits.list.count && served->culprits.list.items[0].cause != CAUSE_UNKNOWN
                   ? TAIL_HAS_CULPRIT
                   : TAIL_UNKNOWN;
    if (client_waited_longer(a, served->latency.p99_ns))
        return TAIL_ELSEWHERE;
    return served->latency.count < FEW_REQUESTS ? TAIL_TOO_FEW : TAIL_NO_CULPRIT;
}

const char *tail_verdict_key(enum tail_verdict verdict)
{
    static const char *const keys[] = {
        [TAIL_HAS_CULPRIT] = "culprit", [TAIL_NO_CULPRIT] = "no_culprit",
        [TAIL_TOO_FEW] = "too_few",     [TAIL_UNKNOWN] = "unknown",
        [TAIL_ELSEWHERE] = "elsewhere",
    };
    return keys[verdict];
}
