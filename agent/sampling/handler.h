/*
 * The handler of the sampling signal, which takes the interrupted thread's stack. It is never
 * removed: a signal may still be on its way, and another handler may have been chained to it.
 */
#pragma once

#include "common/base.h"

/* Returns 0 or -errno. */
MUST_CHECK int handler_install(int signal);
/* False when another handler has replaced ours. */
bool handler_is_in_place(int signal);
