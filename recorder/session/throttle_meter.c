#include "recorder/session/throttle_meter.h"

enum {
    /* A throttled JVM still uses what each CPU has left of its slice: under one part in so many. */
    QUIET_PART = 5,
    MAX_AT_ONCE = 1024
};

/* 0 is the latest. Beyond the oldest that is kept, it is the oldest. */
static const struct throttle_reading *ago(const struct throttle_meter *meter, uint64_t age)
{
    uint64_t kept = min_u64(meter->count, THROTTLE_HISTORY);
    return &meter->history[(meter->count - 1 - min_u64(age, kept - 1)) % THROTTLE_HISTORY];
}

static uint64_t gain(uint64_t before, uint64_t after)
{
    return after - min_u64(before, after);
}

/* Periods keep their phase, so the earliest sighting of any one's end tells that of the others. */
static uint64_t end_of_period(const struct throttle_meter *meter, uint64_t period_ns)
{
    uint64_t seen = ago(meter, 1)->time;
    uint64_t in_phase = seen - gain(meter->period_end, seen) % period_ns;
    return meter->period_end && in_phase > ago(meter, 2)->time ? in_phase : seen;
}

static uint64_t quiet_since(const struct throttle_meter *meter)
{
    uint64_t age = 2;
    for (; ago(meter, age + 1) != ago(meter, age); age++) {
        const struct throttle_reading *from = ago(meter, age + 1), *to = ago(meter, age);
        if (gain(from->jvm_cpu_ns, to->jvm_cpu_ns) > gain(from->time, to->time) / QUIET_PART)
            break;
    }
    return ago(meter, age)->time;
}

/* What the JVM used from the reading that is nearest to a period's start, to that of its end. */
static uint64_t used_in_period(const struct throttle_meter *meter, uint64_t period_ns)
{
    const struct throttle_reading *end = ago(meter, 1);
    uint64_t age = 2;
    while (ago(meter, age + 1) != ago(meter, age) &&
           gain(ago(meter, age)->time, end->time) + THROTTLE_READING_NS / 2 < period_ns)
        age++;
    uint64_t used = gain(ago(meter, age)->jvm_cpu_ns, end->jvm_cpu_ns);
    uint64_t periods = (gain(ago(meter, age)->time, end->time) + period_ns / 2) / period_ns;
    return used / max_u64(periods, 1);
}

void throttle_meter_read(struct throttle_meter *meter, const struct throttle_reading *reading,
                         struct cpu_quota quota, uint32_t cpus, throttle_taker *take, void *context)
{
    if (!meter->count)
        meter->counted_ns = reading->counts.throttled_ns;
    meter->history[meter->count++ % THROTTLE_HISTORY] = *reading;
    const struct throttle_counts *before = &ago(meter, 2)->counts, *after = &ago(meter, 1)->counts;
    uint64_t count = gain(before->throttled_periods, after->throttled_periods);
    if (!count || !quota.period_ns)
        return;
    /* Where the latest reading has yet another throttle, the time that it adds is that one's. */
    bool has_next = reading->counts.throttled_periods > after->throttled_periods;
    uint64_t total_ns = has_next ? after->throttled_ns : reading->counts.throttled_ns;
    uint64_t length = min_u64(gain(meter->counted_ns, total_ns) / count,
                              gain(quota.ns / max_u64(cpus, 1), quota.period_ns));
    uint64_t end = end_of_period(meter, quota.period_ns);
    length = min_u64(length, gain(quiet_since(meter), end));
    meter->counted_ns = total_ns;
    meter->period_end = end;

    /* Several come at once if periods are short, or a reading was late. They are spread evenly. */
    uint64_t periods = max_u64(gain(before->periods, after->periods), count);
    struct throttle throttle = { .duration = length,
                                 .jvm_ns = used_in_period(meter, quota.period_ns),
                                 .quota = quota };
    for (uint64_t i = min_u64(count, MAX_AT_ONCE); length && i-- > 0;) {
        throttle.time = gain(i * periods / count * quota.period_ns + length, end);
        take(context, &throttle);
    }
}
