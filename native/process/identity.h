/* Acting for a moment as another process's user, so that it gains nothing from our privileges. */
#pragma once

#include "native/process/process.h"

struct identity {
    bool borrowed;
    uid_t uid;
    gid_t gid;
    int group_count; /* 0 when the groups were left as they are */
    gid_t groups[1024];
};

/*
 * Gives the calling thread, and no other, the effective user and group of `process`, and stores
 * its own for identity_restore. Calls may nest. Returns 0, or -errno with nothing changed: the
 * caller must then not act at all.
 */
MUST_CHECK int identity_borrow(const struct process *process, struct identity *own);
/* Keeps errno. Does nothing after a failed identity_borrow. */
void identity_restore(const struct identity *own);
/* Whether identity_borrow works. Returns 0, or -errno with the fix. */
MUST_CHECK int identity_check(const struct process *process, struct error *err);
