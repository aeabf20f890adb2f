/* Holds a profile's kept calls and unmounts within fixed limits, however many come. */
#pragma once

#include "profile/spans.h"

enum {
    MAX_KEPT_SPANS = 1 << 17,
    MAX_KEPT_UNMOUNTS = 1 << 18,
};

/*
 * Does nothing within the limits. Past them it thins the calls by rank, so that the slowest all
 * stay and the weights of the rest make up for those dropped. Unmounts go with their calls, or
 * their requests' legs. Returns how many unmounts of kept calls had to go as well.
 */
MUST_CHECK uint64_t spans_limit(struct profile *p);
/* Does nothing for 0. */
void spans_warn_of_dropped_unmounts(struct profile *p, uint64_t count);
