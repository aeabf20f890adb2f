/* What the CPUs that a process may run on have done since boot: see proc_stat(5). */
#pragma once

#include "native/process/process.h"

#include <sched.h>

struct cpu_times {
    uint32_t cpus; /* 0 when they cannot be read */
    uint64_t idle_ns, stolen_ns;
};

struct cpu_times cpu_times_read(const struct process *process);
/* From the text of /proc/stat, for the CPUs in a set of `size` bytes. */
struct cpu_times cpu_times_parse(const char *text, const cpu_set_t *allowed, size_t size);
