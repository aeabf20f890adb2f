/* Finds the cycles among threads that each wait for one other. */
#pragma once

#include "common/base.h"

#define NOBODY UINT32_MAX

struct wait_node {
    uint32_t holder; /* the index of the thread that this one waits for, or NOBODY */
    /* Results. */
    uint32_t cycle; /* the index of one thread of the cycle that it is in or behind, or NOBODY */
    bool in_cycle;
    uint32_t walk;
};

/* Takes linear time. Returns whether there is a cycle. A thread that waits for itself is none. */
bool wait_graph_find_cycles(struct wait_node *nodes, uint32_t count);
