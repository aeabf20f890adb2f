/* -j, applied to a profile that has been recorded. */
#pragma once

#include "profile/profile.h"

/*
 * Keeps the innermost `depth` Java frames of each event's stack, and all that they call, under
 * [truncated]. In a stack with no Java frame, every frame counts. 0 or -errno.
 */
MUST_CHECK int profile_truncate(struct profile *p, uint32_t depth, struct error *err);
/* One stack's innermost `depth` frames under [truncated]; or the stack, if it has no more. */
stack_id stack_cut(struct profile *p, stack_id stack, uint32_t depth, bool counts_only_java);
