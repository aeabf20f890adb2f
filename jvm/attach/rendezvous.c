#include "jvm/attach/rendezvous.h"

#include "native/process/identity.h"
#include "native/process/process_files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define SOCKET_NAME "socket"

static int make_folder(struct private_folder *folder, const char *parent)
{
    uint64_t random;
    if (getrandom(&random, sizeof random, GRND_NONBLOCK) != sizeof random)
        random = hash_mix(monotonic_ns(), (uint64_t)getpid());
    if (snprintf(folder->path, sizeof folder->path, "%s/.everytick-%016" PRIx64, parent, random) >=
        (int)sizeof folder->path)
        return -ENAMETOOLONG;
    folder->parent_fd = process_open_file(folder->host, parent, O_PATH | O_DIRECTORY);
    if (folder->parent_fd < 0)
        return folder->parent_fd;
    const char *name = basename(folder->path);
    if (mkdirat(folder->parent_fd, name, S_IRWXU) != 0)
        return -errno;
    folder->fd = openat(folder->parent_fd, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    return folder->fd < 0 ? -errno : 0;
}

int private_folder_make(const struct process *host, const char *parent, struct private_folder *out)
{
    *out = (struct private_folder){ .host = host, .parent_fd = -1, .fd = -1 };
    struct identity own;
    int rc = identity_borrow(host, &own);
    if (rc == 0)
        rc = make_folder(out, parent);
    identity_restore(&own);
    if (rc < 0)
        private_folder_remove(out, "");
    return rc;
}

void private_folder_remove(struct private_folder *folder, const char *file)
{
    if (!folder->host)
        return;
    struct identity own;
    if (identity_borrow(folder->host, &own) == 0) {
        if (folder->fd >= 0)
            (void)unlinkat(folder->fd, file, 0);
        if (folder->parent_fd >= 0)
            (void)unlinkat(folder->parent_fd, basename(folder->path), AT_REMOVEDIR);
        identity_restore(&own);
    }
    if (folder->fd >= 0)
        close(folder->fd);
    if (folder->parent_fd >= 0)
        close(folder->parent_fd);
    folder->host = NULL;
}

static int start_listening(struct rendezvous *rendezvous)
{
    rendezvous->listen_fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (rendezvous->listen_fd < 0)
        return -errno;
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    (void)snprintf(address.sun_path, sizeof address.sun_path, "%s/" SOCKET_NAME,
                   fd_path(rendezvous->folder.fd).text);
    struct identity own;
    int rc = identity_borrow(rendezvous->folder.host, &own);
    if (rc < 0)
        return rc;
    bool listening =
        bind(rendezvous->listen_fd, (struct sockaddr *)&address, sizeof address) == 0 &&
        listen(rendezvous->listen_fd, SOMAXCONN) == 0;
    identity_restore(&own);
    return listening ? 0 : -errno;
}

int rendezvous_open(const struct process *host, struct rendezvous *out, struct error *err)
{
    out->listen_fd = -1;
    int rc = private_folder_make(host, "/tmp", &out->folder);
    if (rc == 0)
        rc = start_listening(out);
    if (rc == 0) {
        (void)snprintf(out->socket_path, sizeof out->socket_path, "%.48s/" SOCKET_NAME,
                       out->folder.path);
        return 0;
    }
    rendezvous_close(out);
    if (rc == -EROFS)
        return error_say(err, rc,
                         "the JVM's /tmp is read-only, which stops its attach mechanism: mount a "
                         "writable /tmp, or start the JVM with -agentpath:...=start");
    return error_say(err, rc,
                     "cannot write in the JVM's /tmp as uid %u (%s), which attaching needs: make "
                     "it writable, or start the JVM with -agentpath:...=start",
                     host->uid, strerror(-rc));
}

int rendezvous_accept(const struct rendezvous *rendezvous, pid_t *pid, int timeout_ms)
{
    uint64_t deadline = monotonic_ns() + (uint64_t)timeout_ms * NS_PER_MS;
    for (int wait_ms = timeout_ms;;) {
        struct pollfd ready = { .fd = rendezvous->listen_fd, .events = POLLIN };
        if (poll(&ready, 1, wait_ms) < 0)
            return -errno;
        int fd = accept4(rendezvous->listen_fd, NULL, NULL, SOCK_CLOEXEC);
        if (fd < 0 && errno != EAGAIN && errno != ECONNABORTED)
            return -errno;
        if (fd >= 0) {
            struct ucred peer;
            socklen_t size = sizeof peer;
            if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.pid > 0 &&
                peer.uid == rendezvous->folder.host->uid && (*pid == 0 || *pid == peer.pid)) {
                *pid = peer.pid;
                return fd;
            }
            close(fd);
        }
        uint64_t now = monotonic_ns();
        if (now >= deadline)
            return -ETIMEDOUT;
        wait_ms = (int)((deadline - now) / NS_PER_MS) + 1;
    }
}

void rendezvous_close(struct rendezvous *rendezvous)
{
    if (rendezvous->listen_fd >= 0)
        close(rendezvous->listen_fd);
    rendezvous->listen_fd = -1;
    private_folder_remove(&rendezvous->folder, SOCKET_NAME);
}
