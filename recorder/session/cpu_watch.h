/*
 * Measures how busy the JVM's CPUs are, and when its cgroups' quotas throttle it. It needs no
 * privileges. Where there is a quota, a thread of its own reads that every 10 ms.
 */
#pragma once

#include "native/process/process.h"
#include "recorder/ingest/ingest.h"

struct cpu_watch;

/* `jvm` must outlive it. NULL when memory is short. */
struct cpu_watch *cpu_watch_new(const struct process *jvm, bool no_paths);
/* Accepts NULL. */
void cpu_watch_free(struct cpu_watch *watch);
/*
 * Adds what is new to the open chunk. It is cheap enough for every poll. With `to_now`, the load is
 * read even if that is not due. Accepts NULL.
 */
void cpu_watch_report(struct cpu_watch *watch, struct ingest *ingest, bool to_now);
