/* The link's thread: sends the ring's records to the recorder, and carries out its commands. */
#include "agent/agent.h"
#include "agent/probes/probe.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>

enum {
    FLUSH_MS = 50,
    HURRIED_MS = 1,
    READERS_PATIENCE_MS = 1000,
    /* The recorder keeps the descriptions of two such periods. */
    DESCRIPTIONS_PER_PERIOD = 100000,
};

struct link {
    struct recording *recording;
    /* The command that is being read. */
    struct stream_header header;
    size_t have;
    void *body;
    int fd;
    uint64_t hurry_until; /* the recorder is waiting for an answer */
};

/* Waits until each stack that was being taken has been finished. */
static bool wait_for_readers(void)
{
    struct recording *r = atomic_load(&agent.recording);
    uint64_t deadline = monotonic_ns() + READERS_PATIENCE_MS * NS_PER_MS;
    for (struct slot *slot = r->slots; slot < r->slots + SLOT_COUNT; slot++) {
        uint32_t turn = atomic_load(&slot->turn);
        while (turn % 2 == 1 && atomic_load(&slot->turn) == turn) {
            if (monotonic_ns() > deadline)
                return false;
            usleep(100);
        }
    }
    return true;
}

static bool configure(struct link *link)
{
    struct stream_start *config = link->body;
    size_t size = link->header.size;
    if (link->recording->config || size < sizeof *config || config->depth == 0 ||
        config->depth > STREAM_MAX_DEPTH)
        return false;
    size_t patterns = 0;
    for (size_t i = 0; i < size - sizeof *config; i++)
        patterns += config->spans[i] == '\0';
    if (patterns < config->span_count)
        return false;

    link->recording->config = config;
    link->body = NULL;
    milestone_reach(CONFIGURED);
    return true;
}

static bool carry_out(struct link *link)
{
    struct libraries *libraries = &link->recording->libraries;
    size_t size = link->header.size;
    bool kept = true;
    switch (link->header.type) {
    case STREAM_TABLE:
        kept = size == sizeof(uint64_t) && link->fd >= 0 &&
               libraries_add_table(libraries, *(uint64_t *)link->body, link->fd);
        break;
    case STREAM_MODULES:
        kept = libraries_publish(libraries, link->body, size / sizeof(struct stream_module),
                                 wait_for_readers);
        break;
    case STREAM_START:
        return configure(link);
    case STREAM_DUMP:
        milestone_reach(DUMP_WANTED);
        break;
    case STREAM_FLUSH:
        sampler_ask(link->recording, SYNC_WANTED);
        break;
    case STREAM_STOP:
        sampler_ask(link->recording, STOP_WANTED);
        break;
    default:
        return false;
    }
    if (!kept)
        agent_warn("some native stacks are cut short, because the JVM had no memory or file "
                   "descriptor to spare for an unwind table");
    return true;
}

/* Returns the bytes read, 0 when none are there yet, or -1 when the link is closed. */
static ssize_t receive(struct link *link, void *to, size_t size)
{
    union {
        struct cmsghdr header;
        char space[CMSG_SPACE(sizeof(int))];
    } control;
    struct iovec part = { to, size };
    struct msghdr message = { .msg_iov = &part,
                              .msg_iovlen = 1,
                              .msg_control = &control,
                              .msg_controllen = CMSG_LEN(sizeof(int)) };
    ssize_t got = recvmsg(link->recording->socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (got < 0)
        return errno == EAGAIN || errno == EINTR ? 0 : -1;
    struct cmsghdr *passed = CMSG_FIRSTHDR(&message);
    if (passed && passed->cmsg_type == SCM_RIGHTS && passed->cmsg_len == CMSG_LEN(sizeof(int))) {
        if (link->fd >= 0)
            close(link->fd);
        memcpy(&link->fd, CMSG_DATA(passed), sizeof link->fd);
    }
    return got > 0 ? got : -1;
}

static void forget_command(struct link *link)
{
    free(link->body);
    if (link->fd >= 0)
        close(link->fd);
    link->body = NULL;
    link->fd = -1;
    link->have = 0;
}

static bool read_commands(struct link *link)
{
    const size_t header_size = sizeof link->header;
    for (;;) {
        size_t total = header_size;
        char *to = (char *)&link->header + link->have;
        if (link->have >= header_size) {
            total += stream_padded(link->header.size);
            if (link->header.size > STREAM_MAX_RECORD ||
                (!link->body && !(link->body = calloc(1, total))))
                return false;
            to = (char *)link->body + link->have - header_size;
        }
        if (link->have < total) {
            ssize_t got = receive(link, to, total - link->have);
            if (got <= 0)
                return got == 0;
            link->have += got;
            continue;
        }
        if (!carry_out(link))
            return false;
        if (link->header.type >= STREAM_START)
            link->hurry_until = monotonic_ns() + FLUSH_MS * NS_PER_MS;
        forget_command(link);
    }
}

/* Returns the bytes sent, or -1 when the link is closed. Sets *stuck when some remain. */
static ssize_t send_queued(struct recording *r, bool *stuck)
{
    ssize_t total = 0;
    const void *bytes;
    *stuck = false;
    for (size_t size; total < RING_SIZE && (size = ring_peek(&r->ring, &bytes)) > 0;) {
        ssize_t sent = send(r->socket, bytes, size, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent < 0) {
            *stuck = true;
            return errno == EAGAIN || errno == EINTR ? total : -1;
        }
        ring_take(&r->ring, sent);
        total += sent;
    }
    return total;
}

static void bound_descriptions(struct recording *r)
{
    if (atomic_load(&r->names.described) > DESCRIPTIONS_PER_PERIOD &&
        ring_push(&r->ring, STREAM_FORGET, NULL, 0, 0))
        names_forget(&r->names);
}

void *link_run(void *recording)
{
    struct recording *r = recording;
    struct link link = { .recording = r, .fd = -1 };
    (void)prctl(PR_SET_NAME, AGENT_THREAD_NAME);
    /* The kernel caps this, and a larger buffer lets the recorder sleep through more. */
    int buffer_size = RING_SIZE / 4;
    (void)setsockopt(r->socket, SOL_SOCKET, SO_SNDBUF, &buffer_size, sizeof buffer_size);

    for (bool joined = false;;) {
        uint32_t reached = milestone_wait(RUNNING | STOP_WANTED | ALL_QUEUED, 0);
        if (!joined && reached & RUNNING) {
            own_thread_join_in(r);
            joined = true;
        }
        bound_descriptions(r);
        bool stuck;
        ssize_t sent = send_queued(r, &stuck);
        if (sent < 0)
            break;
        bool finished = reached & ALL_QUEUED && ring_used(&r->ring) == 0;
        if (finished)
            milestone_reach(ALL_SENT);
        if (finished && !r->holds_exit)
            break;

        bool hurried =
            reached != RUNNING || sent > RING_SIZE / 16 || monotonic_ns() < link.hurry_until;
        struct pollfd watch = { r->socket, POLLIN | (stuck ? POLLOUT : 0), 0 };
        int timeout = finished || stuck ? -1 : hurried ? HURRIED_MS : FLUSH_MS;
        if (poll(&watch, 1, timeout) > 0 && watch.revents != POLLOUT && !read_commands(&link))
            break;
    }
    forget_command(&link);
    milestone_reach(STOP_WANTED | ALL_SENT | LINK_CLOSED);
    return NULL;
}
