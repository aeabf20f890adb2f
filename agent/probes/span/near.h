/* Suggestions for a --span pattern that matched nothing. */
#pragma once

#include "agent/probes/span/loaded.h"

/* Writes the nearest loaded methods as "a.B.c, a.B.d", or "" when none is near. */
void span_near_matches(const struct loaded_classes *classes, const char *pattern, char *out,
                       size_t size);
