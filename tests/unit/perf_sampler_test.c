#include "native/perf/sampler.h"

#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cmocka.h>

#define TIMEOUT_NS (30 * NS_PER_S)

static _Thread_local volatile sig_atomic_t signals;
static _Atomic pid_t newborn_tid;

static void count_signal(int signal)
{
    (void)signal;
    signals++;
}

static void *burn_until_sampled(void *unused)
{
    newborn_tid = gettid();
    for (uint64_t deadline = monotonic_ns() + TIMEOUT_NS;
         signals < 10 && monotonic_ns() < deadline;)
        continue;
    return unused;
}

static void count_newborn(void *count, const struct kernel_record *record)
{
    *(int *)count += (pid_t)record->tid == newborn_tid;
}

static struct perf_sampler *sample_self(struct process *self)
{
    struct error err;
    struct perf_event event = perf_event_cpu_clock(NS_PER_MS);
    event.user_only = true;
    if (perf_event_check(&event, "cpu", &err) < 0 && !getenv("CI")) {
        print_message("%s\n", err.message);
        skip();
    }
    assert_ptr_not_equal(signal(SIGURG, count_signal), SIG_ERR);
    assert_int_equal(process_open(getpid(), self, &err), 0);
    struct perf_sampler *sampler;
    assert_int_equal(perf_sampler_new(self, &event, 0, SIGURG, &sampler, &err), 0);
    return sampler;
}

static void a_thread_born_while_nothing_is_drained_is_sampled(void **state)
{
    (void)state;
    struct process self;
    struct perf_sampler *sampler = sample_self(&self);
    pthread_t newborn;
    assert_int_equal(pthread_create(&newborn, NULL, burn_until_sampled, NULL), 0);
    assert_int_equal(pthread_join(newborn, NULL), 0);
    int count = 0;
    perf_sampler_drain(sampler, count_newborn, &count);
    assert_true(count >= 10);
    perf_sampler_free(sampler);
    process_close(&self);
}

static void a_thread_is_sampled_once_there_are_descriptors_again(void **state)
{
    (void)state;
    struct process self;
    struct perf_sampler *sampler = sample_self(&self);
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &usual), 0);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, usual.rlim_max }), 0);

    pthread_t newborn;
    int count = 0;
    assert_int_equal(pthread_create(&newborn, NULL, burn_until_sampled, NULL), 0);
    for (uint64_t deadline = monotonic_ns() + TIMEOUT_NS / 2;
         !perf_sampler_troubles(sampler).unwatched && monotonic_ns() < deadline;)
        perf_sampler_drain(sampler, count_newborn, &count);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &usual), 0);
    assert_int_equal(perf_sampler_troubles(sampler).unwatched_why, EMFILE);

    assert_int_equal(pthread_join(newborn, NULL), 0);
    perf_sampler_drain(sampler, count_newborn, &count);
    assert_true(count >= 10);
    perf_sampler_free(sampler);
    process_close(&self);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thread_born_while_nothing_is_drained_is_sampled),
        cmocka_unit_test(a_thread_is_sampled_once_there_are_descriptors_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
