#include "native/process/process.h"

#include "native/process/process_files.h"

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

/* What follows `key` in the text, or "". A process's own name cannot hold a raw line break. */
static const char *after(const char *text, const char *key)
{
    const char *found = text ? strstr(text, key) : NULL;
    return found ? found + strlen(key) : "";
}

static const char *skip_words(const char *text, int count)
{
    for (text += strspn(text, " \t"); count > 0; count--) {
        text += strcspn(text, " \t\n");
        text += strspn(text, " \t");
    }
    return text;
}

static long long number_at(const char *text, int word)
{
    return strtoll(skip_words(text, word), NULL, 10);
}

static pid_t innermost_id(const char *status)
{
    long long id = number_at(after(status, "\nPid:"), 0);
    const char *ids = after(status, "\nNSpid:");
    for (int level = 0; *skip_words(ids, level) > '0'; level++)
        id = number_at(ids, level);
    return (pid_t)id;
}

static char state_of(const struct process *process)
{
    char *status = process_read(process, "status", NULL);
    char state = *after(status, "\nState:\t");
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
    char *text = file_read_whole(openat(folder_fd, name, O_RDONLY | O_CLOEXEC), PATH_MAX, NULL);
    const char *offset = after(text, "monotonic");
    int64_t ns = number_at(offset, 0) * (int64_t)NS_PER_S + number_at(offset, 1);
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
    pid_t leader = (pid_t)number_at(after(status, "\nTgid:"), 0);
    process->inner_pid = innermost_id(status);
    process->uid = (uid_t)number_at(after(status, "\nUid:"), 1);
    process->gid = (gid_t)number_at(after(status, "\nGid:"), 1);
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
        process->start_ticks = (uint64_t)number_at(name_end + 1, START_TIME_AFTER_NAME);
    free(stat);
    /* The boot time is in whole seconds, so every reader gets the same result. */
    char *totals =
        file_read_whole(open("/proc/stat", O_RDONLY | O_CLOEXEC), WHOLE_FILE_LIMIT, NULL);
    process->start_epoch_ns = (uint64_t)number_at(after(totals, "\nbtime"), 0) * NS_PER_S +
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
    return readlink("/proc/self", self, sizeof self - 1) > 0 && number_at(self, 0) == getpid();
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
    uint64_t caught = strtoull(after(status, "\nSigCgt:"), NULL, 16);
    free(status);
    return (caught >> (signal - 1)) & 1;
}

uint64_t process_library_kb(const struct process *process)
{
    char *status = process_read(process, "status", NULL);
    uint64_t size = (uint64_t)number_at(after(status, "\nVmLib:"), 0);
    free(status);
    return size;
}

/* Whether a file of the cgroup at `group`, a path that ends its line, holds `word`. */
static bool cgroup_says(const char *mount, const char *group, const char *file, const char *word)
{
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s%.*s/%s", mount, (int)strcspn(group, "\n"), group, file);
    if (group[0] != '/' || strstr(path, "/../"))
        return false;
    char *text = file_read_whole(open(path, O_RDONLY | O_CLOEXEC), PATH_MAX, NULL);
    bool found = text && strstr(text, word);
    free(text);
    return found;
}

bool process_frozen(const struct process *process)
{
    char state = state_of(process);
    char *groups = process_read(process, "cgroup", NULL);
    bool frozen =
        state == 'T' || state == 't' ||
        cgroup_says("/sys/fs/cgroup", after(groups, "0::"), "cgroup.events", "frozen 1") ||
        cgroup_says("/sys/fs/cgroup/freezer", after(groups, ":freezer:"), "freezer.state",
                    "FROZEN");
    free(groups);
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
    mapping.offset = strtoull(skip_words(at, 1), &at, 16);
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
        pid_t id = (pid_t)number_at(entry->d_name, 0);
        if (id > 0)
            visit(context, id);
    }
    closedir(folder);
    return 0;
}

int process_each_thread(const struct process *process, void (*visit)(void *context, pid_t tid),
                        void *context)
{
    return each_number(process->proc_fd, "task", visit, context);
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
