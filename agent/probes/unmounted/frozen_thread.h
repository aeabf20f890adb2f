/*
 * Reads a virtual thread from outside: its state, and the stack that it left in the heap. The
 * thread is not stopped or marked, and JVMTI is not asked, so the application pays nothing.
 */
#pragma once

#include "agent/probes/support.h"
#include "agent/sampling/capture.h"
#include "common/protocol/stream_virtual.h"

/* Whether the JVM has made a virtual thread. Until then, call nothing else here. */
bool virtual_threads_exist(JNIEnv *jni);
/* False when this JVM keeps them in a way that is not known. Call it before the rest. */
MUST_CHECK bool frozen_threads_prepare(JNIEnv *jni);

/* A thread at one moment. */
struct thread_view {
    jthread thread;
    enum virtual_state state;
    jint raw_state;
    jobject chunk; /* the one with the top frame, or NULL */
    uintptr_t chunk_address;
    jint sp;
};

/* These make local references, for the caller to pop. */
struct thread_view thread_view_take(JNIEnv *jni, jthread thread);
/* Whether the thread has stayed as it was, so that what was read of it meanwhile is true. */
bool thread_view_holds(JNIEnv *jni, const struct thread_view *view);
enum walk_end thread_view_walk(JNIEnv *jni, const struct thread_view *view, struct walk *w);
/* When a parked thread's timeout ends, on CLOCK_MONOTONIC, if a carrier must see to that; or 0. */
uint64_t thread_timeout(JNIEnv *jni, jthread thread);
/* The tid of the thread's carrier, or 0. */
uint32_t thread_carrier(JNIEnv *jni, jthread thread);
