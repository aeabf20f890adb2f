#include "common/pass_fd.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

union one_descriptor {
    char space[CMSG_SPACE(sizeof(int))];
    struct cmsghdr header;
};

ssize_t send_with_fd(int socket, const void *bytes, size_t size, int fd, int flags)
{
    struct iovec part = { (void *)bytes, size };
    struct msghdr message = { .msg_iov = &part, .msg_iovlen = 1 };
    union one_descriptor control = { { 0 } };
    if (fd >= 0) {
        control.header.cmsg_len = CMSG_LEN(sizeof fd);
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(&control.header), &fd, sizeof fd);
        message.msg_control = &control;
        message.msg_controllen = sizeof control;
    }
    ssize_t sent = sendmsg(socket, &message, flags | MSG_NOSIGNAL);
    return sent < 0 ? -errno : sent;
}

ssize_t receive_with_fd(int socket, void *bytes, size_t size, int *fd, int flags)
{
    struct iovec part = { bytes, size };
    union one_descriptor control = { { 0 } };
    /* CMSG_SPACE's padding would leave room for a second descriptor, which would leak. */
    struct msghdr message = { .msg_iov = &part,
                              .msg_iovlen = 1,
                              .msg_control = &control,
                              .msg_controllen = CMSG_LEN(sizeof *fd) };
    *fd = -1;
    ssize_t received = recvmsg(socket, &message, flags | MSG_CMSG_CLOEXEC);
    if (received < 0)
        return -errno;
    const struct cmsghdr *passed = CMSG_FIRSTHDR(&message);
    if (passed && passed->cmsg_level == SOL_SOCKET && passed->cmsg_type == SCM_RIGHTS &&
        passed->cmsg_len == CMSG_LEN(sizeof *fd))
        memcpy(fd, CMSG_DATA(passed), sizeof *fd);
    return received;
}
