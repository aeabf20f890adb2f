#include "native/process/process.h"

#include "native/process/cgroup.h"
#include "native/process/proc_text.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

int process_open_file(const struct process *process, const char *path, int flags)
{
    return file_open_in_root(process->root_fd, path, flags);
}

int process_open_regular(const struct process *process, const char *path)
{
    int fd = process_open_file(process, path, O_PATH);
    return fd < 0 ? fd : process_reopen_regular(fd);
}

char *process_read(const struct process *process, const char *name, size_t *size)
{
    return file_read_whole(openat(process->proc_fd, name, O_RDONLY | O_CLOEXEC), WHOLE_FILE_LIMIT,
                           size);
}

static pid_t innermost_id(const char *status)
{
    long long id = proc_number(proc_after(status, "\nPid:"), 0);
    const char *ids = proc_after(status, "\nNSpid:");
    for (int level = 0; *proc_skip_words(ids, level) > '0'; level++)
        id = proc_number(ids, level);
    return (pid_t)id;
}

static char state_of(const struct process *process)
{
    char *status = process_read(process, "status", NULL);
    char state = *proc_after(status, "\nState:\t");
    if (!status && errno != ESRCH && errno != ENOENT)
        state = '?'; /* we are short of memory or descriptors, which says nothing of it */
    free(status);
    return state;
}

bool process_alive(const struct process *process)
{
    char state = state_of(process);
    return state != '\0' && state != 'Z' && state != 'X';
}

static int64_t monotonic_offset(int folder_fd, const char *name)
{
    char *text = file_read_at(folder_fd, name);
    const char *offset = proc_after(text, "monotonic");
    int64_t ns = proc_number(offset, 0) * (int64_t)NS_PER_S + proc_number(offset, 1);
    free(text);
    return ns;
}

static int say_missing(pid_t pid, struct error *err)
{
    return error_say(err, -ESRCH, "no process has pid %d; `everytick list` shows the running JVMs",
                     pid);
}

static int say_denied(const struct process *process, struct error *err)
{
    if (geteuid() == 0)
        return error_say(err, -EACCES,
                         "no permission to inspect process %d, even as root: add the SYS_PTRACE "
                         "capability to this container, or run everytick as its user (uid %u)",
                         process->pid, process->uid);
    if (geteuid() == process->uid)
        return error_say(err, -EACCES,
                         "no permission to inspect process %d, which has another group or "
                         "privileges of its own: run everytick with sudo",
                         process->pid);
    return error_say(err, -EACCES,
                     "no permission to profile process %d, which belongs to uid %u: run "
                     "everytick as that user, or with sudo",
                     process->pid, process->uid);
}

static int read_identity(struct process *process, struct error *err)
{
    char *status = process_read(process, "status", NULL);
    if (!status && (errno == ESRCH || errno == ENOENT))
        return say_missing(process->pid, err);
    if (!status)
        return error_set(err, -errno, "cannot read /proc/%d/status", process->pid);
    pid_t leader = (pid_t)proc_number(proc_after(status, "\nTgid:"), 0);
    process->inner_pid = innermost_id(status);
    process->uid = (uid_t)proc_number(proc_after(status, "\nUid:"), 1);
    process->gid = (gid_t)proc_number(proc_after(status, "\nGid:"), 1);
    free(status);
    if (leader != process->pid)
        return error_say(err, -EINVAL, "%d is a thread of process %d: give that pid instead",
                         process->pid, leader);
    return 0;
}

static int open_root(struct process *process, struct error *err)
{
    if (process->root_fd >= 0)
        close(process->root_fd);
    process->root_fd = openat(process->proc_fd, "root", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (process->root_fd >= 0)
        return 0;
    int failure = errno;
    if (failure == ENOENT || failure == ESRCH || !process_alive(process))
        return error_say(err, -ESRCH, "process %d has exited", process->pid);
    if (failure == EACCES || failure == EPERM)
        return say_denied(process, err);
    return error_set(err, -failure, "cannot open /proc/%d/root", process->pid);
}

static uint64_t ticks_to_ns(uint64_t ticks)
{
    return ticks * (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK));
}

static void read_start_time(struct process *process)
{
    enum {
        START_TIME_AFTER_NAME = 19 /* field 22 of do_task_stat, in the kernel's fs/proc/array.c */
    };
    char *stat = process_read(process, "stat", NULL);
    const char *name_end = stat ? strrchr(stat, ')') : NULL;
    if (name_end)
        process->start_ticks = (uint64_t)proc_number(name_end + 1, START_TIME_AFTER_NAME);
    free(stat);
    /* The boot time is in whole seconds, so every reader gets the same result. */
    char *totals = file_read_at(AT_FDCWD, "/proc/stat");
    process->start_epoch_ns = (uint64_t)proc_number(proc_after(totals, "\nbtime"), 0) * NS_PER_S +
                              ticks_to_ns(process->start_ticks);
    free(totals);
}

int process_refresh(struct process *process, struct error *err)
{
    int rc = read_identity(process, err);
    if (rc == 0)
        rc = open_root(process, err);
    if (rc < 0)
        return rc;
    read_start_time(process);
    struct stat pid_namespace;
    if (fstatat(process->proc_fd, "ns/pid", &pid_namespace, 0) == 0)
        process->pid_namespace = pid_namespace.st_ino;
    process->clock_offset_ns = monotonic_offset(process->proc_fd, "timens_offsets") -
                               monotonic_offset(AT_FDCWD, "/proc/self/timens_offsets");
    return 0;
}

/* A /proc of another pid namespace would name one process, and our system calls another. */
static bool proc_is_ours(void)
{
    char self[16] = "";
    return readlink("/proc/self", self, sizeof self - 1) > 0 && proc_number(self, 0) == getpid();
}

int process_open(pid_t pid, struct process *out, struct error *err)
{
    *out = (struct process){ .pid = pid, .proc_fd = -1, .root_fd = -1 };
    if (!proc_is_ours())
        return error_say(err, -ENOENT,
                         "/proc is missing or shows another pid namespace: mount it with "
                         "`mount -t proc proc /proc`");
    char path[32];
    (void)snprintf(path, sizeof path, "/proc/%d", pid);
    out->proc_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (out->proc_fd < 0) {
        int failure = errno;
        if (pid > 0 && kill(pid, 0) != 0 && errno == EPERM) /* /proc is mounted with hidepid */
            return error_say(err, -EACCES,
                             "no permission to profile process %d: run everytick as its user, or "
                             "with sudo",
                             pid);
        return failure == ENOENT ? say_missing(pid, err)
                                 : error_set(err, -failure, "cannot open %s", path);
    }
    int rc = process_refresh(out, err);
    if (rc < 0)
        process_close(out);
    return rc;
}

void process_close(struct process *process)
{
    if (process->proc_fd >= 0)
        close(process->proc_fd);
    if (process->root_fd >= 0)
        close(process->root_fd);
    process->proc_fd = process->root_fd = -1;
}

int process_signal(const struct process *process, int signal)
{
    /* A process's folder in /proc serves as a pidfd. */
    if (syscall(SYS_pidfd_send_signal, process->proc_fd, signal, NULL, 0) == 0)
        return 0;
    if (errno != ENOSYS && errno != EPERM)
        return -errno;
    /* Linux before 5.1, or a seccomp filter that predates the call. */
    if (!process_alive(process))
        return -ESRCH;
    return kill(process->pid, signal) == 0 ? 0 : -errno;
}

bool process_catches(const struct process *process, int signal)
{
    char *status = process_read(process, "status", NULL);
    uint64_t caught = strtoull(proc_after(status, "\nSigCgt:"), NULL, 16);
    free(status);
    return (caught >> (signal - 1)) & 1;
}

uint64_t process_library_kb(const struct process *process)
{
    char *status = process_read(process, "status", NULL);
    uint64_t size = (uint64_t)proc_number(proc_after(status, "\nVmLib:"), 0);
    free(status);
    return size;
}

/* freezer.state is of cgroup version 1, and cgroup.events of version 2. */
static void note_frozen(void *frozen, const struct cgroup *group)
{
    char *state = file_read_at(group->fd, group->unified ? "cgroup.events" : "freezer.state");
    *(bool *)frozen |= state && strstr(state, group->unified ? "frozen 1" : "FROZEN");
    free(state);
}

bool process_frozen(const struct process *process)
{
    char state = state_of(process);
    bool frozen = state == 'T' || state == 't';
    cgroup_each(process->proc_fd, process->root_fd, "freezer", note_frozen, &frozen);
    return frozen;
}

uint64_t process_age_ns(const struct process *process)
{
    uint64_t now = clock_ns(CLOCK_BOOTTIME);
    return now - min_u64(now, ticks_to_ns(process->start_ticks));
}

/* Parses "start-end perms offset major:minor inode path", changing the line. */
static struct mapping parse_mapping(char *line, const char *root)
{
    static const char deleted[] = " (deleted)";
    struct mapping mapping = { 0 };
    char *at = line;
    mapping.start = strtoull(at, &at, 16);
    mapping.end = strtoull(at + (*at == '-'), &at, 16);
    mapping.executable = strnlen(at, 4) == 4 && at[3] == 'x';
    mapping.offset = strtoull(proc_skip_words(at, 1), &at, 16);
    unsigned major = (unsigned)strtoul(at, &at, 16);
    mapping.device = makedev(major, (unsigned)strtoul(at + (*at == ':'), &at, 16));
    mapping.inode = strtoull(at, &at, 10);
    at += strspn(at, " ");

    size_t length = strlen(at);
    mapping.deleted =
        length > strlen(deleted) && strcmp(at + length - strlen(deleted), deleted) == 0;
    if (mapping.deleted)
        at[length - strlen(deleted)] = '\0';
    /* After a chroot, the kernel still shows the paths from above the new root. */
    size_t prefix = strlen(root);
    mapping.path = strncmp(at, root, prefix) == 0 && at[prefix] == '/' ? at + prefix : at;
    mapping.name = basename(mapping.path);
    return mapping;
}

int process_each_mapping(const struct process *process,
                         void (*visit)(void *context, const struct mapping *mapping), void *context)
{
    char root[PATH_MAX] = "";
    if (readlinkat(process->proc_fd, "root", root, sizeof root - 1) < 0)
        return -errno;
    char *maps = process_read(process, "maps", NULL);
    if (!maps)
        return -errno;
    int rc = maps[0] ? 0 : -ESRCH;
    char *rest = NULL;
    for (char *line = strtok_r(maps, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        struct mapping mapping = parse_mapping(line, root);
        visit(context, &mapping);
    }
    free(maps);
    return rc;
}

static int each_number(int folder_fd, const char *name, void (*visit)(void *context, pid_t id),
                       void *context)
{
    int fd = openat(folder_fd, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return -errno;
    DIR *folder = fdopendir(fd);
    if (!folder) {
        close(fd);
        return -ENOMEM;
    }
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (isdigit((unsigned char)entry->d_name[0]))
            visit(context, (pid_t)proc_number(entry->d_name, 0));
    }
    closedir(folder);
    return 0;
}

int process_each_thread(const struct process *process, void (*visit)(void *context, pid_t tid),
                        void *context)
{
    return each_number(process->proc_fd, "task", visit, context);
}

int process_each_descriptor(const struct process *process, void (*visit)(void *context, int fd),
                            void *context)
{
    return each_number(process->proc_fd, "fd", visit, context);
}

int process_each(void (*visit)(void *context, pid_t pid), void *context)
{
    return each_number(AT_FDCWD, "/proc", visit, context);
}

pid_t process_inner_tid(const struct process *process, pid_t tid)
{
    char name[48];
    (void)snprintf(name, sizeof name, "task/%d/status", tid);
    char *status = process_read(process, name, NULL);
    if (!status)
        return -errno;
    pid_t inner = innermost_id(status);
    free(status);
    return inner > 0 ? inner : -ESRCH;
}
