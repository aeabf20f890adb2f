/* Finds in libjvm.so what the agent needs to rewrite classes without discarding compiled code. */
#pragma once

#include "common/protocol/settings.h"
#include "native/process/process.h"

/* Both are 0 when the library has no symbols, and no debug file that has them. */
struct setting_dependency_flag dependency_flag_find(const struct process *jvm);
