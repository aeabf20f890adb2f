/* Suggestions for a --span pattern that matched nothing. */
#pragma once

#include "agent/probes/span/loaded.h"
#include "common/text/text.h"

/* Adds the nearest loaded methods to an empty text, as "a.B.c, a.B.d", if any is near. */
void span_near_matches(const struct loaded_classes *classes, const char *pattern, struct text *out);
