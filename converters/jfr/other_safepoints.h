/* Reads the safepoints in a recording by the JDK. */
#pragma once

#include "converters/jfr/values.h"

void other_safepoints_read(struct jfr_chunk *chunk);
