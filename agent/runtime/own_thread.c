#include "agent/runtime/own_thread.h"

int own_thread_start(pthread_t *thread, void *(*run)(void *), void *argument, struct error *err)
{
    /* The control thread runs Java code, and the JVM's guard zones take a good part of this. */
    enum {
        STACK_SIZE = 1 << 20
    };
    pthread_attr_t attributes;
    int rc = pthread_attr_init(&attributes);
    if (rc == 0) {
        (void)pthread_attr_setstacksize(&attributes, STACK_SIZE);
        sigset_t blocked;
        sigset_t before;
        all_signals_but_faults(&blocked);
        pthread_sigmask(SIG_SETMASK, &blocked, &before);
        rc = pthread_create(thread, &attributes, run, argument);
        pthread_sigmask(SIG_SETMASK, &before, NULL);
        pthread_attr_destroy(&attributes);
    }
    return rc == 0 ? 0
                   : error_say(err, -rc,
                               "the agent needs three threads, and the JVM cannot start another; "
                               "raise its limit on threads (pids.max, ulimit -u) or on memory");
}
