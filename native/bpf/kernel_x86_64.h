/* The few kernel fields that the BPF programs read. libbpf finds their places when it loads. */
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
    void *stack;
    int pid, tgid;
    __u64 start_time, self_exec_id;
    struct task_struct *group_leader;
    struct pid *thread_pid;
} RELOCATED;

struct bpf_iter_meta {
    struct seq_file *seq;
} RELOCATED;

struct bpf_iter__task {
    struct bpf_iter_meta *meta;
    struct task_struct *task;
} RELOCATED;

enum {
    TASK_RUNNING = 0,
    TASK_INTERRUPTIBLE = 1,
    TASK_DEAD = 0x80,
    PF_EXITING = 4,
    KERNEL_STACK_SIZE = 16384,
};

/* A system call that is under way has -ENOSYS in place of its result. One that the kernel is
 * about to restart counts too, since a handler could turn that into EINTR. */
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

/* A write to a local socket wakes its reader from a soft interrupt. */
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
