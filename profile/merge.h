/* Copying one profile into another. */
#pragma once

#include "profile/view.h"

/*
 * Adds what the view selects of its profile to `into`. Totals add up, and a thread that both have
 * becomes one. Frames and stacks are numbered in the order in which events use them, so a copy into
 * an empty profile does not depend on the source's own numbering. 0 or -errno.
 */
MUST_CHECK int profile_merge(struct profile *into, const struct view *from, struct error *err);
/* The same for all of a profile. */
MUST_CHECK int profile_merge_all(struct profile *into, struct profile *from, struct error *err);
