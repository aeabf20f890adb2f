/* One line on standard error that is rewritten in place, and only on a terminal. */
#pragma once

#include "common/base.h"

/* Redraws a few times a second at most. */
PRINTF_LIKE(1, 2) void progress_show(const char *format, ...);
/* Removes the line, if it is there. */
void progress_clear(void);
