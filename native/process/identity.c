#include "native/process/identity.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The raw system calls change one thread, where glibc's wrappers change them all. */
static bool set_effective(long call, unsigned id)
{
    return syscall(call, -1, id, -1) == 0;
}

struct identity identity_borrow(const struct process *process)
{
    struct identity own = { .uid = geteuid(), .gid = getegid() };
    if (own.uid == process->uid && own.gid == process->gid)
        return own;
    if (!set_effective(SYS_setresgid, process->gid))
        return own;
    own.borrowed = true;
    own.group_count = getgroups(ARRAY_SIZE(own.groups), own.groups);
    if (own.group_count >= 0 && syscall(SYS_setgroups, 0, NULL) != 0)
        own.group_count = -1;
    (void)set_effective(SYS_setresuid, process->uid);
    return own;
}

void identity_restore(const struct identity *own)
{
    if (!own->borrowed)
        return;
    int saved_errno = errno;
    (void)set_effective(SYS_setresuid, own->uid);
    (void)set_effective(SYS_setresgid, own->gid);
    if (own->group_count >= 0)
        (void)syscall(SYS_setgroups, own->group_count, own->groups);
    errno = saved_errno;
}
