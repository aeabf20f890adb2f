/* Passes a file descriptor along with a message on a Unix socket: see SCM_RIGHTS in unix(7). */
#pragma once

#include <sys/types.h>

/*
 * As send(2), but never raises SIGPIPE. Unless `fd` is -1, a copy of it travels with the first
 * byte; the caller still owns `fd`. Returns the bytes sent, or -errno.
 */
ssize_t send_with_fd(int socket, const void *bytes, size_t size, int fd, int flags);
/*
 * As recv(2). Sets *fd to the descriptor that came with the bytes, which the caller then owns and
 * is closed on exec, or to -1. The kernel closes any beyond the first. Returns the bytes received,
 * or -errno.
 */
ssize_t receive_with_fd(int socket, void *bytes, size_t size, int *fd, int flags);
