/* Divides one request's duration among its causes, along its path. */
#pragma once

#include "analysis/request_path.h"
#include "analysis/served_report.h"
#include "analysis/wakers.h"

/* A piece of a request's time. */
struct charge {
    enum cause cause;
    enum queue_reason reason;
    bool unfollowed;
    uint32_t executor; /* as in struct culprit */
    struct join_site joined;
    struct piece
        piece; /* for CAUSE_QUEUE, its stack and cause are those of the thread waited for */
};

struct request_splitter {
    struct request_index index;
    struct splitter splitter; /* its `out_of_memory` is for all of this */
    struct request_path path;
    bool roughly; /* set it to spend little work on queues, and none on what was behind waits */

    /* Of the last request split. */
    const struct pause_index *pauses;
    ARRAY_OF(struct charge) charges; /* they add up to its duration */
    struct follower behind; /* its `found` is what was behind them; empty for an open request */
    ARRAY_OF(struct stretch) stretches;
    uint64_t sampled_cpu_ns;
};

/* False when memory is short. Release it either way, and do not move it. */
MUST_CHECK bool request_splitter_init(struct request_splitter *s, const struct evidence *e);
void request_splitter_release(struct request_splitter *s);

/* `probe` is as for request_path_trace. */
void request_split(struct request_splitter *s, const struct request *request,
                   const struct request *probe, bool open);
/* What the open request that was split last was doing at the end. This replaces its charges. */
struct charge request_last_charge(struct request_splitter *s, bool find_behind);
