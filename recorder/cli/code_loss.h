/* For doctor: whether a JVM's first --span would make it discard all its compiled code. */
#pragma once

#include "native/process/process.h"

/* As far as can be seen from outside. If so, `why` gives the reason and the fix. */
bool code_loss_is_likely(const struct process *jvm, struct error *why);
