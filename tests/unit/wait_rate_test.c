#include "recorder/session/wait_rate.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define WINDOW_NS (200 * NS_PER_MS)

struct flood {
    uint64_t per_second, length_ms;
};

static uint64_t kept_in_window(struct flood flood, uint64_t threshold)
{
    uint64_t length = flood.length_ms * NS_PER_MS;
    return flood.per_second * WINDOW_NS / NS_PER_S * min_u64(length, threshold) / threshold;
}

static void settle(struct wait_rate *rate, struct flood busy, struct flood idle)
{
    for (int i = 0; i < 30; i++) {
        rate->busy.count = kept_in_window(busy, rate->busy_ns);
        rate->idle.count = kept_in_window(idle, rate->idle_ns);
        assert_true(wait_rate_adjust(rate, rate->busy.window_start + WINDOW_NS));
    }
}

static void assert_thresholds(const struct wait_rate *rate, uint64_t busy_ms, uint64_t idle_ms)
{
    assert_in_range(rate->busy_ns, busy_ms * NS_PER_MS * 95 / 100, busy_ms * NS_PER_MS * 105 / 100);
    assert_in_range(rate->idle_ns, idle_ms * NS_PER_MS * 95 / 100, idle_ms * NS_PER_MS * 105 / 100);
}

static void each_kind_has_its_share_and_what_the_other_leaves(void **state)
{
    (void)state;
    struct wait_rate rate;
    wait_rate_start(&rate, 2000, NS_PER_MS, 0);
    settle(&rate, (struct flood){ 200, 5 }, (struct flood){ 1700, 50 });
    assert_thresholds(&rate, 1, 1);
    settle(&rate, (struct flood){ 1000, 5 }, (struct flood){ 10000, 50 });
    assert_thresholds(&rate, 1, 500);
    settle(&rate, (struct flood){ 16000, 5 }, (struct flood){ 10000, 50 });
    assert_thresholds(&rate, 50, 1250);
    settle(&rate, (struct flood){ 16000, 5 }, (struct flood){ 0, 0 });
    assert_thresholds(&rate, 40, 40);
    settle(&rate, (struct flood){ 0, 0 }, (struct flood){ 0, 0 });
    assert_thresholds(&rate, 1, 1);
}

static void a_low_rate_thins_out_only_short_waits(void **state)
{
    (void)state;
    struct wait_rate rate;
    wait_rate_start(&rate, 250, NS_PER_MS, 0);
    settle(&rate, (struct flood){ 1000, 1 }, (struct flood){ 0, 0 });
    assert_thresholds(&rate, 4, 4);
    settle(&rate, (struct flood){ 1000, 20 }, (struct flood){ 0, 0 });
    assert_thresholds(&rate, 10, 10);
    settle(&rate, (struct flood){ 4000, 20 }, (struct flood){ 0, 0 });
    assert_thresholds(&rate, 40, 40);
}

static void a_burst_is_met_before_the_window_ends(void **state)
{
    (void)state;
    struct wait_rate rate;
    wait_rate_start(&rate, 2000, NS_PER_MS, 0);
    rate.busy.count = 100;
    assert_false(wait_rate_adjust(&rate, 10 * NS_PER_MS));
    rate.busy.count = 2000;
    assert_true(wait_rate_adjust(&rate, 20 * NS_PER_MS));
    assert_thresholds(&rate, 8, 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_has_its_share_and_what_the_other_leaves),
        cmocka_unit_test(a_low_rate_thins_out_only_short_waits),
        cmocka_unit_test(a_burst_is_met_before_the_window_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
