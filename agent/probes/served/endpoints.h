/* Gives each endpoint's name an index among the TALLY_ENDPOINTS. */
#pragma once

#include "common/base.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    ENDPOINT_SLOTS = 1024
};

/* A zeroed one is empty. */
struct endpoint_table {
    pthread_mutex_t lock;
    _Atomic uint32_t count;
    struct {
        _Atomic uint64_t hash; /* of the name; set last */
        uint32_t index;
    } slots[ENDPOINT_SLOTS];
};

/* From any thread. Once the table is full, all new names share one index. */
uint32_t endpoint_index(struct endpoint_table *table, const char *name);
