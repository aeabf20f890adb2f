/* The few kernel fields that the BPF programs read. libbpf finds their offsets when it loads. */
#pragma once

#include <linux/types.h>

#define RELOCATED __attribute__((preserve_access_index))

struct pt_regs {
    unsigned long ax, orig_ax, ip, sp;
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

struct task_struct {
    unsigned int __state, flags;
    unsigned int in_iowait : 1, frozen : 1;
    void *stack;
    int pid, tgid;
    __u64 start_time, self_exec_id;
    struct task_struct *group_leader;
    struct pid *thread_pid;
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
static inline int in_send(const struct pt_regs *regs)
{
    enum {
        WRITE = 1,
        WRITEV = 20,
        SENDTO = 44,
        SENDMSG = 46
    };
    unsigned long call = regs->orig_ax;
    return call == WRITE || call == WRITEV || call == SENDTO || call == SENDMSG;
}

/* Whether it is in a system call that no data from a socket can end. */
static inline int in_futex_or_sleep(const struct pt_regs *regs)
{
    enum {
        NANOSLEEP = 35,
        FUTEX = 202,
        CLOCK_NANOSLEEP = 230
    };
    unsigned long call = regs->orig_ax;
    return call == NANOSLEEP || call == FUTEX || call == CLOCK_NANOSLEEP;
}
