/* What the walker needs from each processor's folder in jvm/walk/arch, beside native/arch/cpu.h. */
#pragma once

#include "jvm/walk/guess.h"

/* Each offers guesses at the caller of the top frame, and returns true when one has held. The
 * first two add the top frame too; a stub's has been added. */
SIGNAL_SAFE bool arch_walk_from_interpreter(struct top_frame *t);
SIGNAL_SAFE bool arch_walk_from_compiled(struct top_frame *t, struct blob blob);
SIGNAL_SAFE bool arch_walk_from_stub(struct top_frame *t, struct blob blob);
