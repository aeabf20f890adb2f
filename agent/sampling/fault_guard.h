/*
 * The SIGSEGV and SIGBUS handler that turns a fault in a guarded read, or in a guarded call, into a
 * failure. Every other fault goes to the JVM's handler untouched. It is never removed, since
 * another handler may have been chained to it.
 */
#pragma once

#include "common/memory.h"

#include <signal.h>

enum {
    MAX_GUARDED_CALLS = 4096
};

/*
 * Installs the handler, or puts it back if a library has removed it. One thread at a time.
 * `is_jvm_code` says whether a handler is the JVM's own.
 */
void fault_guard_keep(bool (*is_jvm_code)(const void *address));
/* Asks the kernel whether SIGSEGV's handler is still the one that fault_guard_keep last left. */
SIGNAL_SAFE bool fault_guard_is_in_place(void);
/*
 * Calls run(argument) on thread `tid`, which is the caller. False when that faulted. `index` is
 * below MAX_GUARDED_CALLS, and no two calls may use one at once.
 */
SIGNAL_SAFE bool fault_guard_call(uint32_t index, uint32_t tid, void (*run)(void *),
                                  void *argument);

/* The fastest way to read that is safe at this moment. Get one for each short run of reads. */
SIGNAL_SAFE static inline struct memory fault_guard_memory(void)
{
    return (struct memory){ .by_syscall = !fault_guard_is_in_place() };
}

/* Calls a handler that ours has replaced. False when there was none. */
SIGNAL_SAFE bool signal_pass_on(const struct sigaction *previous, int signal, siginfo_t *info,
                                void *ucontext);
