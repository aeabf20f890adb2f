/* --live: follows sampled objects through weak references, in a table of fixed size. */
#pragma once

#include "agent/probes/support.h"

/* False when memory is short. */
MUST_CHECK bool live_open(void);
/* Lets go of every object. With no `jni`, their references are left to the JVM. */
void live_close(JNIEnv *jni);

/* Sends the sample, and follows its object if the table is open. False when it was dropped. */
bool live_send_sample(JNIEnv *jni, struct probe_alloc *sample, jobject object, jclass class);
/* Tells the recorder which objects the collector has not freed. */
void live_send_census(JNIEnv *jni);
