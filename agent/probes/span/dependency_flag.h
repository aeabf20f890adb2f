/*
 * HotSpot's JvmtiExport::_all_dependencies_are_recorded. While it is false, a redefinition discards
 * all compiled code, and then sets it. While it is true, one discards only what is known to depend
 * on the class (flush_dependent_code in prims/jvmtiRedefineClasses.cpp). False is always safe.
 */
#pragma once

#include "common/protocol/settings.h"

/* In each recording, before the class hook is on. The flag is used only if the addresses fit. */
void dependency_flag_locate(struct setting_dependency_flag addresses);
bool dependency_flag_is_located(void);
/* Whether the JVM has set it itself. Not between raise and lower. */
bool dependency_flag_is_set(void);

/* False, with nothing changed, when another agent has begun a redefinition in this recording. */
MUST_CHECK bool dependency_flag_raise(void);
void dependency_flag_lower(void);
/* For the class hook, on any thread: another agent's redefinition must find the flag false. */
void dependency_flag_yield(void);
