/* Building unwind tables from call-frame information. */
#pragma once

#include "common/base.h"

/* libdw's time grows with the square of a function's rows, so a file can take without end. */
struct unwind_limit {
    uint64_t cpu_ns;        /* for each of its threads; beyond that it fails with -ETIMEDOUT */
    _Atomic bool cancelled; /* another thread may set this, with the same effect */
};

/* Builds the table of the ELF file at `fd`, whose separate debug file is `debug_fd`, or negative.
 * Returns a sealed memfd, for the caller, or -errno. */
MUST_CHECK int unwind_table_build(int fd, int debug_fd, const struct unwind_limit *limit);
