/* Acting for a moment as another process's user, so that it gains nothing from our privileges. */
#pragma once

#include "native/process/process.h"

struct identity {
    bool borrowed;
    uid_t uid;
    gid_t gid;
    int group_count; /* negative when the groups were left as they are */
    gid_t groups[64];
};

/*
 * Gives the calling thread, and no other, the effective user and group of `process`, where it may.
 * Returns the thread's own, which the caller must pass to identity_restore. Calls may nest.
 */
MUST_CHECK struct identity identity_borrow(const struct process *process);
/* Keeps errno. */
void identity_restore(const struct identity *own);
