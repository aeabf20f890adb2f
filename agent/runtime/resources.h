/* The memory of the agent's large tables, and the number of CPUs by which some are sized. */
#pragma once

#include "common/base.h"

/* Zeroed memory, of which only the pages in use cost anything; or NULL. Free it with munmap. */
void *map_zeroed(size_t size);
/* The CPUs that this machine can bring online. */
uint32_t machine_cpu_count(void);
