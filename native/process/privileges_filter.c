#include "native/process/privileges_filter.h"

#include <errno.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#if defined(__SANITIZE_ADDRESS__)
#define ADDRESS_SANITIZER
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define ADDRESS_SANITIZER
#endif
#endif

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define SKIP(test, value, if_true, if_false)                                                       \
    BPF_JUMP(BPF_JMP | (test) | BPF_K, value, if_true, if_false)
#define ALLOW BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define REFUSE BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM)
#define REFUSE_CALL(name) SKIP(BPF_JEQ, SYS_##name, 0, 1), REFUSE

static struct sock_filter FILTER[] = {
    /* The 32-bit interfaces number their calls differently. */
    LOAD(arch),
    SKIP(BPF_JEQ, AUDIT_ARCH_X86_64, 1, 0),
    REFUSE,
    LOAD(nr),
    SKIP(BPF_JGE, __X32_SYSCALL_BIT, 0, 1),
    REFUSE,
#ifndef ADDRESS_SANITIZER /* its leak check traces the process, and runs a symbolizer */
    REFUSE_CALL(execve),
    REFUSE_CALL(ptrace),
#endif
    REFUSE_CALL(execveat),
    REFUSE_CALL(process_vm_writev),
    REFUSE_CALL(pidfd_getfd),
    REFUSE_CALL(io_uring_setup),
    REFUSE_CALL(open_by_handle_at),
    REFUSE_CALL(mount),
    REFUSE_CALL(umount2),
    REFUSE_CALL(fsopen),
    REFUSE_CALL(fspick),
    REFUSE_CALL(open_tree),
    REFUSE_CALL(move_mount),
    REFUSE_CALL(pivot_root),
    REFUSE_CALL(setns),
    REFUSE_CALL(unshare),
    REFUSE_CALL(swapon),
    SKIP(BPF_JEQ, SYS_socket, 1, 0),
    ALLOW,
    LOAD(args[0]),
    SKIP(BPF_JEQ, AF_UNIX, 1, 0),
    REFUSE,
    ALLOW,
};

int privileges_filter_calls(void)
{
    struct sock_fprog program = { .len = ARRAY_SIZE(FILTER), .filter = FILTER };
    /* Before Linux 5.16, a filter also turned on slow defences against speculation, unless told. */
    long rc = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                      SECCOMP_FILTER_FLAG_TSYNC | SECCOMP_FILTER_FLAG_SPEC_ALLOW, &program);
    if (rc < 0 && errno == EINVAL)
        rc = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &program);
    return rc == 0 ? 0 : rc < 0 ? -errno : -EBUSY;
}
