/* Finds in libjvm.so the variables in which HotSpot notes the times of its latest safepoint. */
#pragma once

#include "common/protocol/settings.h"
#include "native/process/process.h"

/* An address is 0 where this JDK has no such variable, and all are where it has no symbols. */
void safepoint_symbols_find(const struct process *jvm,
                            uint64_t addresses[SAFEPOINT_VARIABLE_COUNT]);
