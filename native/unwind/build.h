/* Building unwind tables from call-frame information. */
#pragma once

#include "common/base.h"

/* Builds the table of the ELF file at `fd`, whose separate debug file is `debug_fd`, or negative.
 * Returns a sealed memfd, for the caller, or -errno. */
MUST_CHECK int unwind_table_build(int fd, int debug_fd);
