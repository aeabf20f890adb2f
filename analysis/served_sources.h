/* Which endpoints count, where the sockets and the probes have seen some of the same requests. */
#pragma once

#include "analysis/request_index.h"

struct served_sources {
    bool *counts[SERVED_SOURCE_COUNT]; /* by endpoint */
    enum served_source main;           /* of most of the requests that count */
    uint64_t uncounted; /* how many more the probes counted than the sockets, of the same servers */
};

/* False when memory is short. Release it either way. */
MUST_CHECK bool served_sources_choose(struct served_sources *sources,
                                      const struct request_index *index);
void served_sources_release(struct served_sources *sources);
