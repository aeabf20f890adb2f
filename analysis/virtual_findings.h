/* The topic of virtual threads: their waits without a carrier, for one, and pinned to one. */
#pragma once

#include "analysis/wording.h"

/* Whether they waited for longer than all platform threads were busy, and so should come first. */
bool virtual_threads_lead(const struct analysis *a);
void say_virtual_threads(struct wording *w);
