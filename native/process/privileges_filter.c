#include "native/process/privileges_filter.h"

#include <errno.h>
#include <seccomp.h>
#include <sys/socket.h>

#if defined(__SANITIZE_ADDRESS__)
#define ADDRESS_SANITIZER
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define ADDRESS_SANITIZER
#endif
#endif

#define REFUSE SCMP_ACT_ERRNO(EPERM)

static const int REFUSED_CALLS[] = {
#ifndef ADDRESS_SANITIZER /* its leak check traces the process, and runs a symbolizer */
    SCMP_SYS(execve),
    SCMP_SYS(ptrace),
#endif
    SCMP_SYS(execveat),
    SCMP_SYS(process_vm_writev),
    SCMP_SYS(pidfd_getfd),
    SCMP_SYS(io_uring_setup),
    SCMP_SYS(open_by_handle_at),
    SCMP_SYS(mount),
    SCMP_SYS(umount2),
    SCMP_SYS(fsopen),
    SCMP_SYS(fspick),
    SCMP_SYS(open_tree),
    SCMP_SYS(move_mount),
    SCMP_SYS(pivot_root),
    SCMP_SYS(setns),
    SCMP_SYS(unshare),
    SCMP_SYS(swapon),
};

static int configure(scmp_filter_ctx filter)
{
    /* Before Linux 5.16, a filter also turns on slow defences against speculation, unless it has
     * SECCOMP_FILTER_FLAG_SPEC_ALLOW. A kernel that lacks the flag lacks the defences too. */
    (void)seccomp_attr_set(filter, SCMP_FLTATR_CTL_SSB, 1);
    int rc = seccomp_attr_set(filter, SCMP_FLTATR_API_SYSRAWRC, 1);
    if (rc == 0)
        rc = seccomp_attr_set(filter, SCMP_FLTATR_CTL_TSYNC, 1);
    if (rc == 0) /* the 32-bit interfaces, which number their calls differently */
        rc = seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, REFUSE);
    for (size_t i = 0; rc == 0 && i < ARRAY_SIZE(REFUSED_CALLS); i++)
        rc = seccomp_rule_add(filter, REFUSE, REFUSED_CALLS[i], 0);
    if (rc == 0)
        rc = seccomp_rule_add(filter, REFUSE, SCMP_SYS(socket), 1, SCMP_A0(SCMP_CMP_NE, AF_UNIX));
    return rc;
}

int privileges_filter_calls(void)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    if (!filter)
        return -ENOMEM;
    int rc = configure(filter);
    if (rc == 0)
        rc = seccomp_load(filter);
    seccomp_release(filter);
    return rc;
}
