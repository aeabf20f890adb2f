/*
 * What counts as a lock, beside a monitor. Only a header, so that the agent can use it.
 *
 * Conditions, latches and queues are not locks: a thread parks on those until there is something
 * to do. A program's own subclass of AbstractQueuedSynchronizer is a lock when it is acquired
 * exclusively, which is when it has an owner.
 */
#pragma once

#include "common/base.h"

struct lock_class {
    const char *api;     /* the class that programs call */
    const char *blocker; /* what its waiters park on is an instance of this */
};

static const struct lock_class LOCK_CLASSES[] = {
    { "java/util/concurrent/locks/ReentrantLock", "java/util/concurrent/locks/ReentrantLock$Sync" },
    { "java/util/concurrent/locks/ReentrantReadWriteLock",
      "java/util/concurrent/locks/ReentrantReadWriteLock$Sync" },
    { "java/util/concurrent/locks/StampedLock", "java/util/concurrent/locks/StampedLock" },
    { "java/util/concurrent/Semaphore", "java/util/concurrent/Semaphore$Sync" },
};

/* Whether a class is one of the locks, or nested in one. Its name may have dots or slashes. */
static inline bool class_is_lock(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(LOCK_CLASSES); i++) {
        const char *wanted = LOCK_CLASSES[i].api;
        const char *at = name;
        while (*wanted && (*at == *wanted || (*at == '.' && *wanted == '/')))
            at++, wanted++;
        if (!*wanted && (!*at || *at == '$'))
            return true;
    }
    return false;
}
