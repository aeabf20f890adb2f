/* The seccomp filter of privileges_drop. */
#pragma once

#include "common/base.h"

/*
 * Makes the calls that a recorder never needs fail with EPERM, and sets no_new_privs, on every
 * thread. Returns 0 or -errno.
 */
MUST_CHECK int privileges_filter_calls(void);
