/* The agent's own threads, and the ids and clocks of any thread. */
#pragma once

#include "common/error.h"

#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#define AGENT_THREAD_NAME "everytick"

/* Starts a thread that takes none of the application's signals. Returns 0 or -errno. */
MUST_CHECK int own_thread_start(pthread_t *thread, void *(*run)(void *), void *argument,
                                struct error *err);

/* Every signal that can be blocked safely: a fault whose signal is blocked ends the process. */
SIGNAL_SAFE static inline void all_signals_but_faults(sigset_t *set)
{
    static const int faults[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS };
    sigfillset(set);
    for (size_t i = 0; i < ARRAY_SIZE(faults); i++)
        sigdelset(set, faults[i]);
}

/* The id of a thread's CPU clock: make_thread_cpuclock in Linux's include/linux/posix-timers.h. */
static inline clockid_t thread_clock(uint32_t tid)
{
    enum {
        CPUCLOCK_SCHED = 2,
        CPUCLOCK_PERTHREAD_MASK = 4
    };
    return (clockid_t)(~tid << 3 | CPUCLOCK_PERTHREAD_MASK | CPUCLOCK_SCHED);
}

/* glibc makes that id from a tid that it keeps, so undoing the sum saves a system call. */
SIGNAL_SAFE static inline uint32_t current_tid(void)
{
    clockid_t clock;
    return pthread_getcpuclockid(pthread_self(), &clock) == 0 ? ~(uint32_t)(clock >> 3)
                                                              : (uint32_t)syscall(SYS_gettid);
}

/* Grows when the thread runs, and is 0 only once it has ended. */
static inline uint64_t thread_cpu_mark(uint32_t tid)
{
    struct timespec used;
    if (clock_gettime(thread_clock(tid), &used) != 0)
        return 0;
    return 1 + (uint64_t)used.tv_sec * NS_PER_S + (uint64_t)used.tv_nsec;
}
