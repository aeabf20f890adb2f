#include "recorder/session/agent_link.h"

#include "common/pass_fd.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#define SEND_TIMEOUT_NS (3 * NS_PER_S)

static bool send_all(struct agent_link *link, const void *bytes, size_t size, int fd)
{
    uint64_t deadline = monotonic_ns() + SEND_TIMEOUT_NS;
    while (size > 0) {
        ssize_t sent = send_with_fd(link->fd, bytes, size, fd, MSG_DONTWAIT);
        if (sent > 0) {
            bytes = (const char *)bytes + sent;
            size -= sent;
            fd = -1;
        } else if ((sent != -EAGAIN && sent != -EINTR && sent != -ETOOMANYREFS) ||
                   monotonic_ns() > deadline) {
            return false;
        } else {
            (void)poll(&(struct pollfd){ link->fd, POLLOUT, 0 }, sent == -EAGAIN, 5);
        }
    }
    return true;
}

bool agent_link_send(struct agent_link *link, uint32_t type, const void *body, size_t size, int fd)
{
    static const uint64_t padding = 0;
    struct stream_header header = { size, type };
    bool sent = send_all(link, &header, sizeof header, fd) && send_all(link, body, size, -1) &&
                send_all(link, &padding, stream_padded(size) - size, -1);
    /* After half a record, nothing more would make sense. The agent takes this as STOP. */
    if (!sent)
        (void)shutdown(link->fd, SHUT_WR);
    return sent;
}

bool agent_link_fill(struct agent_link *link, int timeout_ms)
{
    char *buffer = (char *)link->buffer;
    memmove(buffer, buffer + link->start, link->end - link->start);
    link->end -= link->start;
    link->start = 0;
    if (timeout_ms > 0 && !link->closed)
        (void)poll(&(struct pollfd){ link->fd, POLLIN, 0 }, 1, timeout_ms);

    while (!link->closed && link->end < sizeof link->buffer) {
        ssize_t got =
            recv(link->fd, buffer + link->end, sizeof link->buffer - link->end, MSG_DONTWAIT);
        if (got < 0 && (errno == EAGAIN || errno == EINTR))
            break;
        link->closed = got <= 0;
        link->end += got > 0 ? got : 0;
    }
    return link->end == sizeof link->buffer;
}

int agent_link_next(struct agent_link *link, struct link_record *out)
{
    const struct stream_header *header = (const void *)&link->buffer[link->start / 8];
    size_t have = link->end - link->start;
    if (have < sizeof *header)
        return 0;
    if (header->size > STREAM_MAX_RECORD)
        return -1;
    size_t total = sizeof *header + stream_padded(header->size);
    if (have < total)
        return 0;
    *out = (struct link_record){ header->type, header + 1, header->size };
    link->start += total;
    return 1;
}
