/* Where the agent and the recorder meet: a socket in a private folder under the JVM's /tmp. */
#pragma once

#include "native/process/process.h"

#include <limits.h>

/* A new folder that only the user of `host` can enter. */
struct private_folder {
    const struct process *host;
    int parent_fd, fd;
    char path[PATH_MAX]; /* as the host sees it */
};

/* Makes it in `parent`, a path of the host's. Returns 0 or -errno. `host` must outlive it. */
MUST_CHECK int private_folder_make(const struct process *host, const char *parent,
                                   struct private_folder *out);
/* Removes the one file that it may hold, and the folder. Accepts a zeroed or failed one. */
void private_folder_remove(struct private_folder *folder, const char *file);

struct rendezvous {
    struct private_folder folder;
    int listen_fd;        /* non-blocking; readable when someone has connected */
    char socket_path[64]; /* for the agent's option "connect=" */
};

/*
 * `host`, which must outlive the rendezvous, is the JVM; for one that we will start, it is our own
 * process. On success the caller must call rendezvous_close.
 */
MUST_CHECK int rendezvous_open(const struct process *host, struct rendezvous *out,
                               struct error *err);
/*
 * Returns the next connection from the host's user, and from the process `*pid` unless that is 0;
 * it is blocking and close-on-exec, and `*pid` is then its peer. Other peers are turned away.
 * Otherwise -ETIMEDOUT after `timeout_ms`, or another -errno.
 */
MUST_CHECK int rendezvous_accept(const struct rendezvous *rendezvous, pid_t *pid, int timeout_ms);
/* Removes the socket and its folder. Connections live on. May be called twice. */
void rendezvous_close(struct rendezvous *rendezvous);
