/* Puts the requests seen at the sockets into the open chunk: it counts all, and keeps some. */
#pragma once

#include "common/histogram.h"
#include "recorder/ingest/threads.h"
#include "recorder/sockets/request.h"

enum {
    KEPT_REQUESTS_PER_SECOND = 500, /* the slowest so many all stay: see keep_shift */
    MAX_LISTED_OPEN = 4096,         /* the oldest */
};

/* A zeroed one is ready, given its first two fields. */
struct socket_requests {
    struct open_chunk *chunk;
    struct thread_table *threads;

    /* Ranks are among the requests of the current second. */
    uint64_t second_ends;
    uint32_t count;
    uint32_t buckets[HISTOGRAM_BUCKETS];
    uint8_t shifts[HISTOGRAM_BUCKETS];
};

void socket_requests_take(struct socket_requests *r, const struct socket_request *request);
/* Replaces the chunk's list of open requests. It reorders `open`. */
void socket_requests_take_open(struct socket_requests *r, uint64_t time,
                               struct socket_request *open, size_t count);
