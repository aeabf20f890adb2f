/* The merger's part for served requests. One of these adds up the chunks of one source. */
#pragma once

#include "profile/served.h"
#include "profile/view.h"

/* A JVM's latest list of open requests. */
struct open_list {
    uint64_t time, count;
    bool replaced; /* by that of the chunk at hand */
};

/* A zeroed one is ready for an empty profile. Release it with free(m.lists.items). */
struct served_merger {
    uint64_t last_kept_path, last_open_path;
    ARRAY_OF(struct open_list) lists; /* by JVM */
};

/* A chunk that is being added, and what its threads and JVMs became. */
struct served_addition {
    const struct profile *from;
    const struct view *view; /* NULL for all of it */
    const thread_id *threads;
    const uint32_t *jvms;
};

/* Takes what `into` holds as the first chunk. Both set `out_of_memory` in it when they fail. */
void served_merger_begin(struct served_merger *m, struct profile *into, enum served_source source);
void served_merger_add(struct served_merger *m, struct profile *into, enum served_source source,
                       const struct served_addition *a);
