/* Which endpoint a thread was serving at a given moment. */
#pragma once

#include "analysis/evidence.h"

struct services {
    ARRAY_OF(struct service) list; /* by thread, then time */
};

/* A zeroed one is empty. */
struct thread_requests {
    struct services legs, reads, writes;
};

/* Covers the kept and the open requests. False when memory is short. Release it either way. */
MUST_CHECK bool thread_requests_build(struct thread_requests *t, const struct profile *p);
void thread_requests_release(struct thread_requests *t);

/* The endpoint's name, or 0 when nothing shows that the thread was at work for a request. */
string_id endpoint_served_by(const struct thread_requests *t, const struct evidence *e,
                             thread_id thread, uint64_t time);
