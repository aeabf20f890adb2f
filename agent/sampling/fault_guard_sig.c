#include "agent/sampling/fault_guard.h"

#include "agent/runtime/own_thread.h"

#include <setjmp.h>
#include <stdatomic.h>

static struct guard {
    int signal;
    bool installed;
    struct sigaction previous;
    void *on_top;            /* a later handler, which is taken to pass faults on to ours */
    _Atomic(void *) trusted; /* the kernel's handler when ours was last found in the chain */
} guards[] = { { .signal = SIGSEGV }, { .signal = SIGBUS } };

static struct call {
    _Atomic uint32_t tid __attribute__((aligned(64))); /* 0 outside a call */
    sigjmp_buf *escape;
} calls[MAX_GUARDED_CALLS];
static _Atomic uint32_t calls_used; /* none at or above this index has ever been made */

bool signal_pass_on(const struct sigaction *previous, int signal, siginfo_t *info, void *ucontext)
{
    if (previous->sa_handler == SIG_DFL || previous->sa_handler == SIG_IGN)
        return false;
    if (previous->sa_flags & SA_SIGINFO)
        previous->sa_sigaction(signal, info, ucontext);
    else
        previous->sa_handler(signal);
    return true;
}

bool fault_guard_call(uint32_t index, uint32_t tid, void (*run)(void *), void *argument)
{
    uint32_t used = atomic_load(&calls_used);
    while (used <= index && !atomic_compare_exchange_weak(&calls_used, &used, index + 1))
        continue;

    sigjmp_buf escape;
    calls[index].escape = &escape;
    if (sigsetjmp(escape, 0) != 0) {
        atomic_store_explicit(&calls[index].tid, 0, memory_order_release);
        return false;
    }
    atomic_store_explicit(&calls[index].tid, tid, memory_order_release);
    run(argument);
    atomic_store_explicit(&calls[index].tid, 0, memory_order_release);
    return true;
}

/* Where to go on, if the calling thread is inside a guarded call. */
static sigjmp_buf *find_escape(void)
{
    for (uint32_t i = 0, used = atomic_load(&calls_used); i < used; i++) {
        uint32_t tid = atomic_load_explicit(&calls[i].tid, memory_order_acquire);
        if (tid && tid == current_tid())
            return calls[i].escape;
    }
    return NULL;
}

static void on_fault(int signal, siginfo_t *info, void *ucontext)
{
    if (info->si_code > 0) {
        if (memory_recover(ucontext))
            return;
        sigjmp_buf *escape = find_escape();
        if (escape) {
            sigprocmask(SIG_SETMASK, &((ucontext_t *)ucontext)->uc_sigmask, NULL);
            siglongjmp(*escape, 1);
        }
    }
    /* With no handler to pass it to, the fault comes again and has its usual effect. */
    const struct sigaction *previous = &guards[signal == SIGBUS].previous;
    if (!signal_pass_on(previous, signal, info, ucontext))
        sigaction(signal, previous, NULL);
}

/* Not through sigaction, which the JDK's libjsig replaces with a function that takes a lock. */
static void *kernel_handler(int signal)
{
    struct { /* struct sigaction in Linux's include/linux/signal_types.h */
        void *handler;
        unsigned long flags;
        void *restorer;
        uint64_t mask;
    } action = { 0 };
    (void)syscall(SYS_rt_sigaction, signal, NULL, &action, sizeof action.mask);
    return action.handler;
}

/* Only a mapped file that has been cut short gives a read SIGBUS: too rare for a second call. */
bool fault_guard_is_in_place(void)
{
    return guards[0].trusted && guards[1].trusted && kernel_handler(SIGSEGV) == guards[0].trusted;
}

/* A library can put back a handler that it saved before we came, and then ours is gone. */
static bool is_in_chain(struct guard *guard, void *current, bool (*is_jvm_code)(const void *))
{
    if (!guard->installed)
        return false;
    if (current == (void *)on_fault || (current && current == guard->on_top))
        return true;
    bool older = current == (void *)guard->previous.sa_sigaction || is_jvm_code(current);
    guard->on_top = older ? NULL : current;
    return !older;
}

/* Returns the kernel's handler if ours is in its chain. Otherwise installs ours, and returns NULL.
 */
static void *check_or_install(struct guard *guard, bool (*is_jvm_code)(const void *))
{
    void *handler = kernel_handler(guard->signal);
    struct sigaction action;
    if (sigaction(guard->signal, NULL, &action) != 0)
        return NULL;
    if (is_in_chain(guard, (void *)action.sa_sigaction, is_jvm_code))
        return handler;
    /* The JVM's handler must find the mask and flags that it asked for. */
    guard->previous = action;
    action.sa_sigaction = on_fault;
    action.sa_flags |= SA_SIGINFO;
    guard->installed = sigaction(guard->signal, &action, NULL) == 0;
    return NULL;
}

void fault_guard_keep(bool (*is_jvm_code)(const void *address))
{
    for (struct guard *guard = guards; guard < guards + ARRAY_SIZE(guards); guard++) {
        void *handler = check_or_install(guard, is_jvm_code);
        guard->trusted = handler ? handler : check_or_install(guard, is_jvm_code);
    }
}
