/* A process's totals of the events that `perf stat` counts. */
#pragma once

#include "native/process/process.h"

struct perf_counters;

/* Counts what this machine can, on every thread and those they start. NULL when memory is short. */
struct perf_counters *perf_counters_new(const struct process *process, bool user_only);
/* Accepts NULL. */
void perf_counters_free(struct perf_counters *c);
bool perf_counters_have_hardware(const struct perf_counters *c);
/* Calls `visit` with each total since the last call. Counters that took turns are scaled up. */
void perf_counters_read(struct perf_counters *c,
                        void (*visit)(void *context, const char *name, uint64_t value),
                        void *context);
