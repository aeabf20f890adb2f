/* Another process, as /proc shows it. It may be in other namespaces, and is not trusted. */
#pragma once

#include "common/error.h"
#include "native/process/process_files.h"

#include <sys/types.h>

struct process {
    pid_t pid;              /* in our pid namespace */
    pid_t inner_pid;        /* in its own */
    uint64_t pid_namespace; /* the inode of its own */
    uid_t uid;              /* effective, in our user namespace */
    gid_t gid;
    int64_t clock_offset_ns; /* its CLOCK_MONOTONIC minus ours: not 0 in a time namespace */
    uint64_t start_ticks;    /* clock ticks from boot to its birth: with the pid, its identity */
    uint64_t start_epoch_ns; /* the same by the calendar, which moves when the clock is set */
    int proc_fd;             /* its folder in /proc, which a reused pid does not take over */
    int root_fd;             /* its root folder */
};

/* Returns 0 or -errno. On success the caller must call process_close. */
MUST_CHECK int process_open(pid_t pid, struct process *out, struct error *err);
void process_close(struct process *process);
/* Reads its user, root and clock again: a launcher may change them before it runs the program. */
MUST_CHECK int process_refresh(struct process *process, struct error *err);
/* False once it has ended, as a zombie too. */
bool process_alive(const struct process *process);
/* Opens a path as the process sees it, following no link out of its root. An fd or -errno. */
MUST_CHECK int process_open_file(const struct process *process, const char *path, int flags);
/* The same, to read, but never a device or a pipe: only a regular file. */
MUST_CHECK int process_open_regular(const struct process *process, const char *path);
/* Reads a file of its folder in /proc, as file_read_whole does. */
char *process_read(const struct process *process, const char *name, size_t *size);
/* Signals this very process, never a later one with its pid. Returns 0 or -errno. */
MUST_CHECK int process_signal(const struct process *process, int signal);
bool process_catches(const struct process *process, int signal);
/* True while a signal, a debugger or its cgroup's freezer keeps it from running. */
bool process_frozen(const struct process *process);
/* The size of its libraries' code, which changes when one is loaded. Cheap to read. */
uint64_t process_library_kb(const struct process *process);
uint64_t process_age_ns(const struct process *process);

struct mapping {
    uint64_t start, end, offset, inode;
    dev_t device;
    bool executable, deleted;
    const char *path; /* as the process sees it, without " (deleted)"; "" when it has none */
    const char *name; /* the path's last part */
};

/* Calls `visit` for each mapping, in address order. Returns 0 or -errno. */
int process_each_mapping(const struct process *process,
                         void (*visit)(void *context, const struct mapping *mapping),
                         void *context);

/* Calls `visit` with the tid, in our namespace, of each thread. Returns 0 or -errno. */
int process_each_thread(const struct process *process, void (*visit)(void *context, pid_t tid),
                        void *context);
/* The same, with the number of each descriptor that it has open. */
int process_each_descriptor(const struct process *process, void (*visit)(void *context, int fd),
                            void *context);
/* The tid by which a thread knows itself, or -errno. */
pid_t process_inner_tid(const struct process *process, pid_t tid);
/* Calls `visit` with the pid of each process that /proc shows. Returns 0 or -errno. */
int process_each(void (*visit)(void *context, pid_t pid), void *context);
