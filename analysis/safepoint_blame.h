/* Finds the thread that was last to reach each safepoint, and the one that asked for it. */
#pragma once

#include "analysis/evidence.h"

/* Fills in who is at fault for the parts of safepoints in `pauses`. False when memory is short. */
MUST_CHECK bool safepoints_blame(struct jvm_pauses *pauses, const struct evidence *e);
