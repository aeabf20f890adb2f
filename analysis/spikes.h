/* The few moments at which requests were far slower than at any other, which percentiles hide. */
#pragma once

#include "analysis/served_report.h"

enum {
    MAX_SPIKES = 3 /* more are not rare */
};

struct spike {
    struct window when;
    uint64_t count; /* of the slow requests that were under way then */
    /* Of the longest of them. */
    uint64_t longest_ns;
    string_id endpoint;
    enum cause cause;
    uint64_t cause_ns;
};

/* Gives them in time order, and returns how many there are. */
size_t spikes_find(struct spike spikes[MAX_SPIKES], const struct served_report *served,
                   const struct profile *p, uint64_t recorded_ns);
