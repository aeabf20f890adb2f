/* Pinning, by that name. Each says nothing unless a wait of this cause and stack was pinned. */
#pragma once

#include "analysis/wording.h"

/* Adds ", pinned to its carrier by synchronized in Shop.get:12". Returns whether it did. */
bool say_pinned_clause(struct wording *w, enum cause cause, stack_id stack);
/* Adds whole sentences: what pinned the thread, and the fix. */
void say_pinning(struct wording *w, enum cause cause, stack_id stack);
/* Adds only the fix. */
void say_pinning_fix(struct wording *w, enum cause cause, stack_id stack);
