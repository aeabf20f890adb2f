/* A place for a recording that cannot go where the user asked. */
#pragma once

#include "common/base.h"

#include <limits.h>

/* Writes the whole of a file to `fd`, which stays the caller's. False on failure. */
typedef bool rescue_writer(void *context, int fd);

/*
 * Tries each temporary folder until one takes all that `write` gives it. The new file is for its
 * owner alone, since the user did not choose its place. Returns its descriptor, or -1.
 */
MUST_CHECK int rescue_file(uint32_t pid, rescue_writer *write, void *context, char path[PATH_MAX]);
