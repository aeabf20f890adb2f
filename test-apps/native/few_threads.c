/* For LD_PRELOAD. Lets the agent start AGENT_THREADS threads, and then fails as at a limit. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

int pthread_create(pthread_t *newthread, const pthread_attr_t *attr, void *(*start_routine)(void *),
                   void *arg)
{
    static _Atomic long started;
    const char *allowed = getenv("AGENT_THREADS");
    Dl_info caller;
    if (allowed && dladdr(start_routine, &caller) && strstr(caller.dli_fname, "libeverytick") &&
        started++ >= strtol(allowed, NULL, 10))
        return EAGAIN;
    __typeof__(pthread_create) *real = dlsym(RTLD_NEXT, "pthread_create");
    return real(newthread, attr, start_routine, arg);
}
