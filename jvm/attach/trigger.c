#include "jvm/attach/trigger.h"

#include "native/process/identity.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* A JVM that took the signal but could not start its listener looks like one that is still paused.
 * So other recorders may signal it again after the first time, and we give up after the second. */
#define LOCK_TIMEOUT_NS (60 * NS_PER_S)
#define FILE_TIMEOUT_NS (600 * NS_PER_S)

enum {
    POLL_US = 50000
};

static int make_file(const struct process *jvm, struct trigger *trigger)
{
    trigger->tmp_fd = process_open_file(jvm, "/tmp", O_PATH | O_DIRECTORY);
    if (trigger->tmp_fd < 0)
        return trigger->tmp_fd;
    trigger->made = mknodat(trigger->tmp_fd, trigger->name, S_IFREG | S_IRUSR, 0) == 0;
    if (trigger->made || errno != EEXIST)
        return trigger->made ? 0 : -errno;
    struct stat status;
    bool serves = fstatat(trigger->tmp_fd, trigger->name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
                  S_ISREG(status.st_mode) && status.st_uid == jvm->uid;
    return serves ? 0 : -EEXIST;
}

int trigger_make(const struct process *jvm, struct trigger *out, struct error *err)
{
    *out = (struct trigger){ .tmp_fd = -1 };
    (void)snprintf(out->name, sizeof out->name, ".attach_pid%d", jvm->inner_pid);
    struct identity own;
    int rc = identity_borrow(jvm, &own);
    if (rc == 0)
        rc = make_file(jvm, out);
    identity_restore(&own);
    if (rc == -EEXIST)
        return error_say(err, rc, "/tmp/%s is in the way of attaching to JVM %d: remove it",
                         out->name, jvm->pid);
    return rc < 0 ? error_set(err, rc, "cannot make /tmp/%s for JVM %d", out->name, jvm->pid) : 0;
}

void trigger_remove(const struct process *jvm, const struct trigger *trigger)
{
    struct identity own;
    if (trigger->made && identity_borrow(jvm, &own) == 0) {
        (void)unlinkat(trigger->tmp_fd, trigger->name, 0);
        identity_restore(&own);
    }
    if (trigger->tmp_fd >= 0)
        close(trigger->tmp_fd);
}

/* Keeps only its three descriptors, so that nobody waits for it to close a pipe or a socket. */
static void detach(struct process *jvm, struct trigger *trigger)
{
    setsid();
    jvm->proc_fd = dup2(jvm->proc_fd, 0);
    jvm->root_fd = dup2(jvm->root_fd, 1);
    trigger->tmp_fd = dup2(trigger->tmp_fd, 2);
    closefrom(3);
    (void)!chdir("/");
    (void)signal(SIGTERM, SIG_DFL);
    sigset_t terminate;
    sigemptyset(&terminate);
    sigaddset(&terminate, SIGTERM);
    sigprocmask(SIG_UNBLOCK, &terminate, NULL);
}

void trigger_remove_later(const struct process *jvm, const struct trigger *trigger,
                          bool (*is_listening)(const struct process *jvm))
{
    if (fork() != 0) {
        close(trigger->tmp_fd);
        return;
    }
    struct process target = *jvm;
    struct trigger file = *trigger;
    detach(&target, &file);
    uint64_t start = monotonic_ns();
    while (process_alive(&target) && !is_listening(&target)) {
        uint64_t waited = monotonic_ns() - start;
        if (waited > LOCK_TIMEOUT_NS)
            (void)flock(target.proc_fd, LOCK_UN);
        if (waited > FILE_TIMEOUT_NS && !process_frozen(&target))
            break;
        usleep(POLL_US);
    }
    trigger_remove(&target, &file);
    _exit(0);
}
