/*
 * Looks for threads that wait for each other's locks in a cycle: monitors, the locks of
 * java.util.concurrent that have an owner, or both. A wait with a timeout is no part of one.
 *
 * It takes no safepoint, runs no Java code and allocates nothing in the heap. The threads run on
 * meanwhile, so a cycle counts only if none of its threads used any CPU time during the look.
 */
#pragma once

#include "agent/sampling/capture.h"

/* Before each recording, on an attached thread. */
void deadlocks_prepare(JNIEnv *jni);
/* Sends a PROBE_DEADLOCKED for each thread in or behind a cycle. `jni` may be NULL. */
void deadlocks_find(JNIEnv *jni, struct capture_pool *stacks);
