/* Giving up what a recorder no longer needs once its recording has started. */
#pragma once

#include "common/error.h"

/*
 * Keeps only the capabilities to read the JVM and its files, to use perf events and BPF maps, and
 * to write files. From then on the process cannot run a program, open a network socket, trace or
 * write to another process, or change mounts, namespaces or the kernel. It cannot be undone.
 * Capabilities are dropped on the calling thread, and on the threads that it starts later.
 */
MUST_CHECK int privileges_drop(struct error *err);
/* Only the capabilities, for a thread that was started earlier. Returns 0 or -errno. */
int privileges_drop_capabilities(void);
