#include "native/process/identity.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The raw system calls change one thread, where glibc's wrappers change them all. */
static bool set_effective(long call, unsigned id)
{
    return syscall(call, -1, id, -1) == 0;
}

static bool drop_groups(struct identity *own)
{
    int count = getgroups(ARRAY_SIZE(own->groups), own->groups);
    if (count < 0 || (count > 0 && syscall(SYS_setgroups, 0, NULL) != 0))
        return false;
    own->group_count = count;
    return true;
}

int identity_borrow(const struct process *process, struct identity *own)
{
    own->uid = geteuid();
    own->gid = getegid();
    own->group_count = 0;
    own->borrowed = own->uid != process->uid || own->gid != process->gid;
    if (!own->borrowed || (set_effective(SYS_setresgid, process->gid) && drop_groups(own) &&
                           set_effective(SYS_setresuid, process->uid)))
        return 0;
    int rc = -errno;
    identity_restore(own);
    own->borrowed = false;
    return own->uid == process->uid ? 0 : rc; /* we are its user already, in another group */
}

void identity_restore(const struct identity *own)
{
    if (!own->borrowed)
        return;
    int saved_errno = errno;
    (void)set_effective(SYS_setresuid, own->uid);
    (void)set_effective(SYS_setresgid, own->gid);
    if (own->group_count > 0)
        (void)syscall(SYS_setgroups, own->group_count, own->groups);
    errno = saved_errno;
}

int identity_check(const struct process *process, struct error *err)
{
    struct identity own;
    int rc = identity_borrow(process, &own);
    identity_restore(&own);
    if (rc == 0)
        return 0;
    return error_say(err, rc,
                     "cannot act as the user of process %d (uid %u, gid %u), which attaching "
                     "needs: add the SETUID and SETGID capabilities to this container, or run "
                     "everytick as that user",
                     process->pid, process->uid, process->gid);
}
