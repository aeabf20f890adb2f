#include "native/process/privileges.h"

#include "native/process/privileges_filter.h"
#include "native/process/process_files.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CAPABILITY(name) (UINT64_C(1) << (name))

static const uint64_t STILL_NEEDED =
    CAPABILITY(CAP_SYS_PTRACE) |                         /* another user's folder in /proc */
    CAPABILITY(CAP_DAC_READ_SEARCH) |                    /* its libraries */
    CAPABILITY(CAP_CHECKPOINT_RESTORE) |                 /* those that it has deleted */
    CAPABILITY(CAP_PERFMON) | CAPABILITY(CAP_IPC_LOCK) | /* events and rings for new threads */
    CAPABILITY(CAP_BPF) |                                /* our maps */
    CAPABILITY(CAP_DAC_OVERRIDE) | CAPABILITY(CAP_FOWNER) | CAPABILITY(CAP_CHOWN); /* outputs */

/* Debian's and Ubuntu's kernels have levels above 2, at which CAP_PERFMON may not be enough. */
static bool perf_needs_admin(void)
{
    char *level = file_read_whole(
        open("/proc/sys/kernel/perf_event_paranoid", O_RDONLY | O_CLOEXEC), sizeof "-1\n", NULL);
    bool strict = level && strtol(level, NULL, 10) > 2;
    free(level);
    return strict;
}

int privileges_drop_capabilities(void)
{
    struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
    struct __user_cap_data_struct halves[_LINUX_CAPABILITY_U32S_3] = { 0 };
    if (syscall(SYS_capget, &header, halves) != 0)
        return -errno;
    uint64_t held = (uint64_t)halves[1].effective << 32 | halves[0].effective;
    uint64_t kept = held & STILL_NEEDED;
    /* Before Linux 5.8, and in containers that grant only it, CAP_SYS_ADMIN stands for these. */
    uint64_t newer = CAPABILITY(CAP_PERFMON) | CAPABILITY(CAP_BPF);
    if ((held & newer) != newer || perf_needs_admin())
        kept |= held & CAPABILITY(CAP_SYS_ADMIN);
    if (kept == held)
        return 0;
    for (size_t i = 0; i < ARRAY_SIZE(halves); i++) {
        uint32_t half = (uint32_t)(kept >> (32 * i));
        halves[i] = (struct __user_cap_data_struct){ .effective = half, .permitted = half };
    }
    return syscall(SYS_capset, &header, halves) == 0 ? 0 : -errno;
}

int privileges_drop(struct error *err)
{
    int rc = privileges_drop_capabilities();
    if (rc < 0)
        return error_set(err, rc, "the recorder could not give up its spare capabilities");
    rc = prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 ? privileges_filter_calls() : -errno;
    /* Without privileges, a kernel that has no such filters leaves nothing to warn of. */
    if (rc < 0 && geteuid() == 0)
        return error_set(err, rc, "the recorder could not restrict its system calls");
    return 0;
}
