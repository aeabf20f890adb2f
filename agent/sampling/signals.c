/* Installs the handlers. They are never removed: a signal may still be on its way, and another
 * handler may have been chained to ours. */
#include "agent/agent.h"

#include <dlfcn.h>
#include <errno.h>

static void all_but_faults(sigset_t *set)
{
    static const int faults[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS };
    sigfillset(set);
    for (size_t i = 0; i < ARRAY_SIZE(faults); i++)
        sigdelset(set, faults[i]);
}

/* A handler that went on top of ours passes faults on to it. But a library can also put back one
 * that it saved before we came, and then ours is gone. */
static bool displaces_guard(int signal, const struct sigaction *current)
{
    if (current->sa_sigaction == on_fault || current->sa_sigaction == agent.on_top[signal])
        return false;
    Dl_info theirs;
    Dl_info jvm;
    bool older = current->sa_sigaction == agent.previous[signal].sa_sigaction ||
                 (dladdr(current->sa_sigaction, &theirs) && dladdr((*agent.vm)->GetEnv, &jvm) &&
                  theirs.dli_fbase == jvm.dli_fbase);
    agent.on_top[signal] = older ? NULL : current->sa_sigaction;
    return older;
}

/* The JVM's handler must find the mask and flags that it asked for. */
static bool guard_against(int signal)
{
    struct sigaction action;
    if (sigaction(signal, NULL, &action) != 0)
        return false;
    if (agent.installed[signal] && !displaces_guard(signal, &action))
        return true;
    agent.previous[signal] = action;
    action.sa_sigaction = on_fault;
    action.sa_flags |= SA_SIGINFO;
    agent.installed[signal] = sigaction(signal, &action, NULL) == 0;
    return agent.installed[signal];
}

void signals_keep_guard(void)
{
    if (!agent.checks_jni)
        agent.faults_guarded = guard_against(SIGSEGV) && guard_against(SIGBUS);
}

bool signals_are_ours(int signal)
{
    struct sigaction current;
    return sigaction(signal, NULL, &current) == 0 && current.sa_sigaction == on_sample_signal;
}

int signals_install(int signal, struct error *err)
{
    signals_keep_guard();

    struct sigaction current;
    if (signal <= 0 || signal >= NSIG || sigaction(signal, NULL, &current) != 0)
        return error_say(err, -EINVAL, "cannot use signal %d; choose another with --signal",
                         signal);
    /* A later handler may pass signals on to ours, so going on top of it could make a loop. */
    bool handled = current.sa_handler != SIG_DFL && current.sa_handler != SIG_IGN;
    if (agent.installed[signal] && handled)
        return 0;

    agent.previous[signal] = current;
    struct sigaction action = { .sa_sigaction = on_sample_signal,
                                .sa_flags =
                                    SA_SIGINFO | SA_RESTART | (current.sa_flags & SA_ONSTACK) };
    all_but_faults(&action.sa_mask);
    if (sigaction(signal, &action, NULL) != 0)
        return error_set(err, -errno, "cannot handle signal %d; choose another with --signal",
                         signal);
    agent.installed[signal] = true;
    return 0;
}

int start_own_thread(pthread_t *thread, void *(*run)(void *), void *argument)
{
    /* The control thread runs Java code, and the JVM's guard zones take a good part of this. */
    enum {
        STACK_SIZE = 1 << 20
    };
    pthread_attr_t attributes;
    int rc = pthread_attr_init(&attributes);
    if (rc != 0)
        return -rc;
    (void)pthread_attr_setstacksize(&attributes, STACK_SIZE);

    sigset_t blocked;
    sigset_t before;
    all_but_faults(&blocked);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    rc = pthread_create(thread, &attributes, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return -rc;
}

void own_thread_join_in(struct recording *r)
{
    threads_add_own(r);
    sigset_t ours;
    sigemptyset(&ours);
    sigaddset(&ours, (int)r->config->signal);
    pthread_sigmask(SIG_UNBLOCK, &ours, NULL);
}
