/* Holds a profile's kept requests and their legs within fixed limits, however many come. */
#pragma once

#include "profile/served.h"

enum {
    MAX_KEPT_REQUESTS = 1 << 17,
    MAX_KEPT_LEGS = 1 << 19,
};

/*
 * Does nothing within the limits. Past them it thins each endpoint's requests by their rank in its
 * histogram: see thinning.h. A request stays with all of its legs, or goes with them, so call this
 * only when every leg's request has been added. Open requests all stay.
 */
void served_limit(struct served_set *set);
