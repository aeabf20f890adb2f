/* What a hooked method calls: follows each thread from leg to leg, as hook_table.h describes. */
#pragma once

#include "agent/probes/support.h"

/* After span_calls_start. No class may be given hooks before this has succeeded. */
MUST_CHECK int hook_calls_start(JNIEnv *jni, bool with_paths, struct error *err);
/*
 * These do nothing unless it has started, and are called from one thread at a time. Stopping sends
 * the last counts and the open requests, and hooks that still run then do nothing.
 */
void hook_calls_flush(uint64_t now);
void hook_calls_send_open(uint64_t now);
void hook_calls_stop(JNIEnv *jni);
