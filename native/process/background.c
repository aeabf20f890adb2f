#include "native/process/background.h"

#include "native/process/privileges.h"

#include <signal.h>

bool background_try(struct background *task, void *(*work)(void *), void *argument)
{
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    sigdelset(&all, PRIVILEGES_SIGNAL);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    task->running = pthread_create(&task->thread, NULL, work, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return task->running;
}

void background_start(struct background *task, void *(*work)(void *), void *argument)
{
    if (!background_try(task, work, argument))
        work(argument);
}

void background_wait(struct background *task)
{
    if (task->running)
        pthread_join(task->thread, NULL);
    task->running = false;
}
