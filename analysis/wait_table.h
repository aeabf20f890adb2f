/* How long threads waited for each peer, for each file, and for a CPU. Idle threads are left out.
 */
#pragma once

#include "analysis/evidence.h"
#include "analysis/population.h"

enum {
    WAIT_BARS = 14,
    MAX_WAIT_ROWS = 100 /* in each list */
};

struct wait_bar {
    uint64_t count, ns;
};

struct wait_row {
    string_id name;         /* 0 for the run queue */
    struct latency latency; /* a wait that was kept by chance counts for all that it stands for */
    uint64_t recorded;      /* the waits behind the figures */
    struct wait_bar bars[WAIT_BARS];
    stack_id stack; /* of its longest wait */
    thread_id thread;
    uint64_t longest_at;
};

struct wait_list {
    ARRAY_OF(struct wait_row) rows; /* most time first */
    uint64_t more, more_ns;         /* the names that have no row */
    uint64_t unnamed_ns;            /* network or disk waits that have no name */
};

struct wait_table {
    /*
     * BASIS_OFFCPU: waits under `resolution_ns` were sampled. BASIS_WAIT_EVENTS: they may be
     * missing. BASIS_WALL: most are missing, and each length is a multiple of it. BASIS_CPU: the
     * table is empty.
     */
    enum basis basis;
    uint64_t resolution_ns;
    struct wait_list peers, files;
    struct wait_row runqueue; /* only with BASIS_OFFCPU */
};

/* False when memory is short. Release it either way. */
MUST_CHECK bool wait_table_build(struct wait_table *table, const struct evidence *e);
void wait_table_release(struct wait_table *table);

/* A bar holds the waits from its own floor up to the next bar's: 0, 10 us, 30 us, 100 us ... 10 s.
 */
uint64_t wait_bar_floor(size_t bar);
/* Whether the row's count and percentiles are not exact. */
bool wait_row_is_estimate(const struct wait_table *table, const struct wait_row *row);

static inline bool wait_table_is_empty(const struct wait_table *table)
{
    return !table->peers.rows.count && !table->files.rows.count && !table->runqueue.recorded;
}
