/* Why threads had no CPU, in words: a quota or busy CPUs, and who used the CPU meanwhile. */
#pragma once

#include "analysis/wording.h"

/* For a topic that is not of one JVM. The one that was shortest of CPU then speaks for it. */
#define ANY_JVM UINT32_MAX

/*
 * Adds what the supply of CPU had to do with `ns` of a cause, if anything. `throttled_ns` is the
 * part of that which was throttling, where it is not a cause of its own. Returns the thread that it
 * blames, or NULL.
 */
const struct cpu_user *say_cpu_supply(struct wording *w, enum cause cause, uint64_t ns,
                                      uint64_t throttled_ns, uint32_t jvm);
/* Puts what say_cpu_supply returned among a finding's evidence. */
struct finding with_cpu_user(struct finding finding, const struct cpu_user *user);
/* A topic for each JVM that was throttled, with the threads that used up its quota. */
void say_quotas(struct wording *w);
