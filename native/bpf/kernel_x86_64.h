/* The few kernel fields that the BPF programs read. libbpf finds their offsets when it loads. */
#pragma once

#include <linux/types.h>

#define RELOCATED __attribute__((preserve_access_index))

struct pt_regs {
    unsigned long ax, orig_ax, ip, sp, di, si, dx, r10;
} RELOCATED;

struct ns_common {
    unsigned int inum;
} RELOCATED;

struct pid_namespace {
    struct ns_common ns;
} RELOCATED;

struct upid {
    int nr;
    struct pid_namespace *ns;
} RELOCATED;

struct pid {
    unsigned int level;
    struct upid numbers[1];
} RELOCATED;

struct thread_struct {
    unsigned long sp; /* where its kernel stack ended when it left the CPU */
} RELOCATED;

struct task_struct {
    unsigned int __state, flags;
    unsigned int in_iowait : 1, frozen : 1;
    void *stack;
    int pid, tgid;
    __u64 start_time, self_exec_id;
    struct task_struct *group_leader;
    struct pid *thread_pid;
    struct files_struct *files;
    struct fs_struct *fs;
    struct mm_struct *mm;
    struct thread_struct thread;
    struct {
        unsigned long sig[1];
    } blocked;
} RELOCATED;

struct bpf_iter_meta {
    struct seq_file *seq;
} RELOCATED;

struct bpf_iter__task {
    struct bpf_iter_meta *meta;
    struct task_struct *task;
} RELOCATED;

/* From include/linux/sched.h. */
enum {
    TASK_RUNNING = 0,
    TASK_INTERRUPTIBLE = 1,
    TASK_STOPPED = 4, /* __TASK_STOPPED */
    TASK_TRACED = 8,  /* __TASK_TRACED */
    TASK_DEAD = 0x80,
    TASK_FROZEN = 0x8000, /* the cgroup v1 freezer, from Linux 6.1 */
    PF_EXITING = 4,
    PF_FROZEN = 0x10000, /* the same before 6.1; later kernels set it on no user thread */
    PF_KTHREAD = 0x200000,
};

enum {
    KERNEL_STACK_SIZE = 16384, /* THREAD_SIZE in arch/x86/include/asm/page_64_types.h */
};

/*
 * A system call that is under way has -ENOSYS in place of its result (arch/x86/entry/entry_64.S).
 * One that the kernel is about to restart counts too, since a handler could turn that into EINTR:
 * the codes from -ERESTART_RESTARTBLOCK to -ERESTARTSYS of include/linux/errno.h.
 */
static inline int in_syscall(const struct pt_regs *regs)
{
    enum {
        NO_RESULT = -38,
        FIRST_RESTART = -516,
        LAST_RESTART = -512
    };
    long result = (long)regs->ax;
    return (long)regs->orig_ax >= 0 &&
           (result == NO_RESULT || (result >= FIRST_RESTART && result <= LAST_RESTART));
}

/* The numbers of system calls are from arch/x86/entry/syscalls/syscall_64.tbl. */
enum {
    CALL_READ = 0,
    CALL_WRITE = 1,
    CALL_POLL = 7,
    CALL_PREAD = 17,
    CALL_PWRITE = 18,
    CALL_READV = 19,
    CALL_WRITEV = 20,
    CALL_MSYNC = 26,
    CALL_NANOSLEEP = 35,
    CALL_SENDFILE = 40,
    CALL_CONNECT = 42,
    CALL_SENDTO = 44,
    CALL_RECVFROM = 45,
    CALL_SENDMSG = 46,
    CALL_RECVMSG = 47,
    CALL_FSYNC = 74,
    CALL_FDATASYNC = 75,
    CALL_FTRUNCATE = 77,
    CALL_FUTEX = 202,
    CALL_CLOCK_NANOSLEEP = 230,
    CALL_PPOLL = 271,
    CALL_SYNC_FILE_RANGE = 277,
    CALL_FALLOCATE = 285,
    CALL_PREADV = 295,
    CALL_PWRITEV = 296
};

static inline unsigned long call_number(const struct pt_regs *regs)
{
    return regs->orig_ax;
}

/* They are still in their registers when the call ends. */
static inline void call_arguments(const struct pt_regs *regs, unsigned long first_four[4])
{
    first_four[0] = regs->di;
    first_four[1] = regs->si;
    first_four[2] = regs->dx;
    first_four[3] = regs->r10;
}

static inline int in_send(const struct pt_regs *regs)
{
    unsigned long call = call_number(regs);
    return call == CALL_WRITE || call == CALL_WRITEV || call == CALL_SENDTO || call == CALL_SENDMSG;
}

static inline int call_polls(unsigned long call)
{
    return call == CALL_POLL || call == CALL_PPOLL;
}

/* Whether its first argument is the descriptor that it may wait for. */
static inline int call_waits_on_descriptor(unsigned long call)
{
    switch (call) {
    case CALL_READ:
    case CALL_WRITE:
    case CALL_PREAD ... CALL_WRITEV:
    case CALL_SENDFILE:
    case CALL_CONNECT:
    case CALL_SENDTO ... CALL_RECVMSG:
    case CALL_FSYNC:
    case CALL_FDATASYNC:
    case CALL_FTRUNCATE:
    case CALL_SYNC_FILE_RANGE:
    case CALL_FALLOCATE:
    case CALL_PREADV:
    case CALL_PWRITEV:
        return 1;
    default:
        return 0;
    }
}

/* Whether it is in a system call that no data from a socket can end. */
static inline int in_futex_or_sleep(const struct pt_regs *regs)
{
    unsigned long call = call_number(regs);
    return call == CALL_NANOSLEEP || call == CALL_FUTEX || call == CALL_CLOCK_NANOSLEEP;
}
