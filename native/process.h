/* Another process, as /proc shows it. It may be in other namespaces, and is not trusted. */
#pragma once

#include "common/error.h"

#include <sys/types.h>

struct process {
    pid_t pid;              /* in our pid namespace */
    pid_t inner_pid;        /* in its own */
    uint64_t pid_namespace; /* the inode of its own */
    uid_t uid;              /* effective, in our user namespace */
    gid_t gid;
    int64_t clock_offset_ns; /* its CLOCK_MONOTONIC minus ours: not 0 in a time namespace */
    int proc_fd;             /* its folder in /proc, which a reused pid does not take over */
    int root_fd;             /* its root folder */
};

/* Returns 0 or -errno. On success the caller must call process_close. */
MUST_CHECK int process_open(pid_t pid, struct process *out, struct error *err);
void process_close(struct process *process);
/* False once it has ended, as a zombie too. */
bool process_alive(const struct process *process);
/* Opens a path as the process sees it, following no link out of its root. An fd or -errno. */
MUST_CHECK int process_open_file(const struct process *process, const char *path, int flags);

/* Calls `visit` with the tid, in our namespace, of each thread. Returns 0 or -errno. */
int process_each_thread(const struct process *process, void (*visit)(void *context, pid_t tid),
                        void *context);
/* The tid by which a thread knows itself, or -errno. */
pid_t process_inner_tid(const struct process *process, pid_t tid);
