/* Work done on a second thread, which never takes a signal meant for the process. */
#pragma once

#include "common/base.h"

#include <pthread.h>

struct background {
    pthread_t thread;
    bool running;
};

/* False when no thread can be started. */
MUST_CHECK bool background_try(struct background *task, void *(*work)(void *), void *argument);
/* Where no thread can be started, the work is done before this returns. */
void background_start(struct background *task, void *(*work)(void *), void *argument);
/* Returns once the work is done. Accepts a zeroed task, and may be called again. */
void background_wait(struct background *task);
