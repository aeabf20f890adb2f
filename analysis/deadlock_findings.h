/* Deadlocks, in words. */
#pragma once

#include "analysis/wording.h"

/* A finding for each deadlock, and under it one for each thread of its cycle. */
void say_deadlocks(struct wording *w);
