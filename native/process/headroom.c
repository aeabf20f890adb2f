#include "native/process/headroom.h"

#include "common/text/printable.h"
#include "native/process/proc_text.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define KIB INT64_C(1024)
#define MIB (KIB * KIB)
/* Version 1 of cgroups writes "no limit" as a number near INT64_MAX. */
#define UNLIMITED (INT64_C(1) << 62)
/* PROC_PID_INIT_INO, in the kernel's include/linux/proc_ns.h. */
#define INITIAL_PID_NAMESPACE UINT64_C(0xEFFFFFFC)

enum {
    FAR_OFF = 1024 /* with so many to spare, a count that is slow to take is not taken */
};

struct survey {
    const struct process *process;
    char *status, *limits; /* its files of those names */
    int64_t machine_threads;
    limit_visitor *visit;
    void *context;
};

static struct limit make_limit(enum resource resource, int64_t maximum, int64_t used, bool holds_us)
{
    return (struct limit){ .resource = resource,
                           .maximum = (uint64_t)maximum,
                           .free = used < maximum ? (uint64_t)(maximum - used) : 0,
                           .holds_us = holds_us };
}

static void name_cgroup_limit(struct limit *limit, const struct cgroup *group, const char *file,
                              const char *settings)
{
    (void)snprintf(limit->name, sizeof limit->name, "%s of cgroup %s", file, group->path);
    (void)text_make_printable(limit->name, sizeof limit->name, ONE_LINE);
    (void)snprintf(limit->fix, sizeof limit->fix, "raise that limit (%s)", settings);
}

static int64_t field(const char *text, const char *key)
{
    return proc_number(proc_after(text, key), 0);
}

/* Memory */

bool headroom_of_machine_memory(struct limit *out)
{
    char *info = file_read_at(AT_FDCWD, "/proc/meminfo");
    int64_t total = (field(info, "MemTotal:") + field(info, "\nSwapTotal:")) * KIB;
    int64_t available = (field(info, "\nMemAvailable:") + field(info, "\nSwapFree:")) * KIB;
    bool known = info && strstr(info, "\nMemAvailable:"); /* from Linux 3.14 */
    free(info);
    *out = make_limit(RESOURCE_MEMORY, total, total - available, true);
    (void)snprintf(out->name, sizeof out->name, "the machine's memory");
    (void)snprintf(out->fix, sizeof out->fix, "free some");
    return known && total > 0;
}

/* The fields are described in the kernel's Documentation/admin-guide/cgroup-v2.rst, and in
 * cgroup-v1/memory.rst. Files in tmpfs are not on these lists, and cannot be dropped. */
static int64_t reclaimable_bytes(const struct cgroup *group, const char *stat, int64_t maximum)
{
    int64_t bytes;
    if (group->unified) {
        bytes = field(stat, "\nactive_file ") + field(stat, "\ninactive_file ") +
                field(stat, "\nslab_reclaimable ");
    } else {
        bytes = field(stat, "\ntotal_active_file ") + field(stat, "\ntotal_inactive_file ");
        /* Version 1 does not say how much kernel memory is cache. What exceeds a generous estimate
         * of page tables, kernel stacks and BPF maps is taken for cached inodes and dentries. */
        int64_t kernel = file_read_number(group->fd, "memory.kmem.usage_in_bytes", 0);
        int64_t pinned = maximum / 100 + 32 * MIB;
        bytes += kernel > pinned ? kernel - pinned : 0;
    }
    return bytes;
}

/* How much of the group's usage, which is always current, its statistics account for. */
static int64_t explained_bytes(const struct cgroup *group, const char *stat)
{
    static const char *const LISTS[] = { "active_anon", "inactive_anon", "active_file",
                                         "inactive_file", "unevictable" };
    int64_t bytes = group->unified ? field(stat, "\nslab ") + field(stat, "\nkernel_stack ") +
                                         field(stat, "\npagetables ") + field(stat, "\nsock ") +
                                         field(stat, "\nvmalloc ") + field(stat, "\npercpu ")
                                   : file_read_number(group->fd, "memory.kmem.usage_in_bytes", 0);
    for (size_t i = 0; i < ARRAY_SIZE(LISTS); i++) {
        char key[32];
        (void)snprintf(key, sizeof key, "\n%s%s ", group->unified ? "" : "total_", LISTS[i]);
        bytes += field(stat, key);
    }
    return bytes;
}

/* How much more of the group's memory may be moved to swap. */
static int64_t swappable_bytes(const struct cgroup *group, int64_t maximum, int64_t used)
{
    char *info = file_read_at(AT_FDCWD, "/proc/meminfo");
    int64_t on_machine = field(info, "\nSwapFree:") * KIB;
    free(info);
    if (on_machine == 0 ||
        (group->unified ? file_read_number(AT_FDCWD, "/proc/sys/vm/swappiness", 0)
                        : file_read_number(group->fd, "memory.swappiness", 0)) == 0)
        return 0;
    int64_t allowed;
    if (group->unified)
        allowed = file_read_number(group->fd, "memory.swap.max", UNLIMITED) -
                  file_read_number(group->fd, "memory.swap.current", 0);
    else /* these count memory and swap together */
        allowed = file_read_number(group->fd, "memory.memsw.limit_in_bytes", UNLIMITED) - maximum -
                  (file_read_number(group->fd, "memory.memsw.usage_in_bytes", used) - used);
    return allowed <= 0 ? 0 : allowed < on_machine ? allowed : on_machine;
}

bool headroom_of_cgroup_memory(const struct cgroup *group, struct limit *out)
{
    const char *file = group->unified ? "memory.max" : "memory.limit_in_bytes";
    int64_t maximum = file_read_number(group->fd, file, UNLIMITED);
    if (maximum >= UNLIMITED)
        return false;
    int64_t used =
        file_read_number(group->fd, group->unified ? "memory.current" : "memory.usage_in_bytes", 0);
    char *stat = file_read_at(group->fd, "memory.stat");
    int64_t spare = reclaimable_bytes(group, stat, maximum) + swappable_bytes(group, maximum, used);
    *out = make_limit(RESOURCE_MEMORY, maximum, used - spare, group->holds_us);
    out->stale = used - explained_bytes(group, stat) > 4 * MIB + maximum / 100;
    free(stat);
    name_cgroup_limit(out, group, file, "docker's --memory, a pod's limit, systemd's MemoryMax");
    return true;
}

static void visit_cgroup_memory(void *survey, const struct cgroup *group)
{
    const struct survey *s = survey;
    struct limit limit;
    if (headroom_of_cgroup_memory(group, &limit))
        s->visit(s->context, &limit);
}

/* Resource limits and sysctls */

static int64_t soft_limit(const struct survey *s, const char *row)
{
    const char *value = proc_skip_words(proc_after(s->limits, row), 0);
    return *value >= '0' && *value <= '9' ? proc_number(value, 0) : UNLIMITED;
}

static void visit_rlimit(const struct survey *s, struct limit limit, const char *name,
                         const char *option)
{
    if (limit.maximum >= UNLIMITED)
        return;
    (void)snprintf(limit.name, sizeof limit.name, "%s", name);
    (void)snprintf(limit.fix, sizeof limit.fix, "raise that limit (`prlimit --pid %d --%s=N`)",
                   s->process->pid, option);
    s->visit(s->context, &limit);
}

/* `name` is as sysctl(8) has it: a folder, a dot and a file. */
static void visit_sysctl(const struct survey *s, enum resource resource, const char *name,
                         int64_t used)
{
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/sys/%s", name);
    *strchr(path, '.') = '/';
    int64_t maximum = file_read_number(AT_FDCWD, path, UNLIMITED);
    if (maximum >= UNLIMITED)
        return;
    struct limit limit = make_limit(resource, maximum, used, resource == RESOURCE_THREADS);
    (void)snprintf(limit.name, sizeof limit.name, "%s", name);
    (void)snprintf(limit.fix, sizeof limit.fix, "raise that limit (`sysctl %s=N`)", name);
    s->visit(s->context, &limit);
}

/* Threads */

static void visit_cgroup_pids(void *survey, const struct cgroup *group)
{
    const struct survey *s = survey;
    int64_t maximum = file_read_number(group->fd, "pids.max", UNLIMITED);
    if (maximum >= UNLIMITED)
        return;
    struct limit limit = make_limit(
        RESOURCE_THREADS, maximum, file_read_number(group->fd, "pids.current", 0), group->holds_us);
    name_cgroup_limit(&limit, group, "pids.max", "docker's --pids-limit, systemd's TasksMax");
    s->visit(s->context, &limit);
}

struct user_threads {
    int64_t uid, count;
};

static void count_user_threads(void *context, pid_t pid)
{
    struct user_threads *user = context;
    char path[32];
    (void)snprintf(path, sizeof path, "/proc/%d/status", pid);
    char *status = file_read_at(AT_FDCWD, path);
    if (status && field(status, "\nUid:") == user->uid)
        user->count += field(status, "\nThreads:");
    free(status);
}

/* copy_process, in the kernel's kernel/fork.c, lets root and two capabilities past RLIMIT_NPROC.
 * Those that a process has in a user namespace of its own do not count. */
static bool is_exempt_from_nproc(const struct survey *s)
{
    uint64_t held = strtoull(proc_after(s->status, "\nCapEff:"), NULL, 16);
    struct stat ours;
    struct stat theirs;
    return field(s->status, "\nUid:") == 0 ||
           ((held & (CAP_TO_MASK(CAP_SYS_RESOURCE) | CAP_TO_MASK(CAP_SYS_ADMIN))) &&
            stat("/proc/self/ns/user", &ours) == 0 &&
            fstatat(s->process->proc_fd, "ns/user", &theirs, 0) == 0 &&
            ours.st_ino == theirs.st_ino);
}

/* RLIMIT_NPROC counts the threads of all of a real user's processes. */
static void visit_user_threads(const struct survey *s)
{
    int64_t maximum = soft_limit(s, "\nMax processes");
    if (maximum - s->machine_threads > FAR_OFF || is_exempt_from_nproc(s))
        return;
    struct user_threads user = { .uid = field(s->status, "\nUid:") };
    (void)process_each(count_user_threads, &user);
    visit_rlimit(s, make_limit(RESOURCE_THREADS, maximum, user.count, user.uid == getuid()),
                 "its user's RLIMIT_NPROC", "nproc");
}

static void visit_threads(struct survey *s)
{
    cgroup_each(s->process->proc_fd, s->process->root_fd, "pids", visit_cgroup_pids, s);
    char *load = file_read_at(AT_FDCWD, "/proc/loadavg"); /* "0.1 0.1 0.1 RUNNING/ALL LAST_PID" */
    s->machine_threads = field(load, "/");
    free(load);
    visit_user_threads(s);
    visit_sysctl(s, RESOURCE_THREADS, "kernel.threads-max", s->machine_threads);
    /* Another namespace may have a pid_max of its own, which other threads do not count against. */
    struct stat own;
    if (stat("/proc/self/ns/pid", &own) == 0 && own.st_ino == INITIAL_PID_NAMESPACE)
        visit_sysctl(s, RESOURCE_THREADS, "kernel.pid_max", s->machine_threads);
}

/* Descriptors and mappings */

struct descriptors {
    int64_t maximum, count;
};

/* One that was opened before the limit was lowered takes up none of the numbers below it. */
static void count_descriptor(void *context, int fd)
{
    struct descriptors *descriptors = context;
    descriptors->count += fd < descriptors->maximum;
}

static void visit_descriptors(const struct survey *s)
{
    struct descriptors open = { .maximum = soft_limit(s, "\nMax open files") };
    if (open.maximum - field(s->status, "\nFDSize:") <= FAR_OFF &&
        process_each_descriptor(s->process, count_descriptor, &open) == 0)
        visit_rlimit(s, make_limit(RESOURCE_DESCRIPTORS, open.maximum, open.count, false),
                     "its RLIMIT_NOFILE", "nofile");
}

static void count_mapping(void *count, const struct mapping *mapping)
{
    (void)mapping;
    ++*(int64_t *)count;
}

static void visit_address_space(const struct survey *s)
{
    visit_rlimit(s,
                 make_limit(RESOURCE_ADDRESS_SPACE, soft_limit(s, "\nMax address space"),
                            field(s->status, "\nVmSize:") * KIB, false),
                 "its RLIMIT_AS", "as");
    /* may_expand_vm, in the kernel's mm/mmap.c, ignores a soft RLIMIT_DATA of 0. */
    int64_t data = soft_limit(s, "\nMax data size");
    if (data > 0)
        visit_rlimit(
            s,
            make_limit(RESOURCE_WRITABLE_SPACE, data, field(s->status, "\nVmData:") * KIB, false),
            "its RLIMIT_DATA", "data");
    int64_t mappings = 0;
    if (process_each_mapping(s->process, count_mapping, &mappings) == 0)
        visit_sysctl(s, RESOURCE_MAPPINGS, "vm.max_map_count", mappings);
}

void headroom_each(const struct process *process, limit_visitor *visit, void *context)
{
    struct survey s = { .process = process,
                        .status = process_read(process, "status", NULL),
                        .limits = process_read(process, "limits", NULL),
                        .visit = visit,
                        .context = context };
    visit_threads(&s);
    cgroup_each(process->proc_fd, process->root_fd, "memory", visit_cgroup_memory, &s);
    struct limit machine;
    if (headroom_of_machine_memory(&machine))
        visit(context, &machine);
    visit_address_space(&s);
    visit_descriptors(&s);
    free(s.status);
    free(s.limits);
}
