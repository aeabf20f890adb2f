/* The kept and open requests of both sources, arranged to find what belongs to one of them. */
#pragma once

#include "analysis/evidence.h"
#include "profile/served.h"

struct leg_range {
    const struct leg *first; /* by the time that they were queued */
    size_t count;
};

/* A moment at which a thread was at work for some request. */
struct mark {
    uint64_t time;
    thread_id thread;
    bool sampled; /* its request stands for others, whose marks are missing */
};

/* The beginning of a probe's request, on its first thread. */
struct entry {
    struct mark mark;
    const struct request *request;
    struct leg_range legs;
    bool open;
};

/* A zeroed one is empty. */
struct request_index {
    const struct evidence *evidence;
    struct leg *legs; /* by path */
    size_t leg_count;
    ARRAY_OF(struct mark) marks;    /* by thread, then time */
    ARRAY_OF(struct entry) entries; /* likewise */
};

/* False when memory is short. Release it either way. */
MUST_CHECK bool request_index_build(struct request_index *index, const struct evidence *e);
void request_index_release(struct request_index *index);

struct leg_range request_legs(const struct request_index *index, const struct request *request);
/* The probe's record of a request that a socket saw, or NULL when that was not kept. */
const struct request *request_match(const struct request_index *index, const struct request *socket,
                                    bool open);

struct mark_range {
    const struct mark *next, *end;
};
/* A thread's marks strictly inside `w`. */
struct mark_range marks_within(const struct request_index *index, thread_id thread,
                               struct window w);

static inline struct window request_window(const struct request *r)
{
    return (struct window){ r->time, end_of(r->time, r->duration) };
}

/* When the JVM first read from it; for a probe's request, when it began. */
static inline uint64_t request_read_time(const struct request *r)
{
    return end_of(r->time, min_u64(r->unread_ns, r->duration));
}
