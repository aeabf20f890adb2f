/* JVMTI's events: threads, generated code, classes and collections. */
#pragma once

#include "agent/sampling/sampling.h"

jvmtiEventCallbacks jvm_events_callbacks(void);
/* Turns them on, and adds the Java threads that exist to the table. */
MUST_CHECK int jvm_events_start(struct sampling *s, JNIEnv *jni, struct error *err);
void jvm_events_stop(struct sampling *s, JNIEnv *jni);
