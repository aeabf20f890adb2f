/* Why threads had no CPU, in words: a quota or busy CPUs, and who used the CPU meanwhile. */
#pragma once

#include "analysis/wording.h"

/* For a topic that is not of one JVM. The one that was shortest of CPU then speaks for it. */
#define ANY_JVM UINT32_MAX

/*
 * Adds what the supply of CPU had to do with a finding's cause, if anything. `throttled_ns` is the
 * part of its time that was throttling, where that is not a cause of its own. Returns the finding,
 * with the thread that used the CPU among its evidence.
 */
struct finding say_cpu_supply(struct wording *w, struct finding finding, uint64_t throttled_ns,
                              uint32_t jvm);
/* A topic for each JVM that was throttled, with the threads that used up its quota. */
void say_quotas(struct wording *w);
