/* JVMTI and JNI for the probes, with their errors dealt with. */
#pragma once

#include "agent/runtime/host_jvm.h"
#include "agent/transport/outbox.h"
#include "common/protocol/stream_probes.h"

/*
 * Makes *jvmti on first use, and gives it the capabilities and the callbacks, which may be NULL. A
 * probe keeps its environment for good, since callbacks may be running. `what` is for probe_error.
 */
MUST_CHECK int probe_environment(jvmtiEnv **jvmti, const jvmtiCapabilities *capabilities,
                                 const jvmtiEventCallbacks *callbacks, const char *what,
                                 struct error *err);
jvmtiError probe_set_event(jvmtiEnv *jvmti, jvmtiEvent event, bool on);
/* Says "cannot WHAT" with JVMTI's name for `code`. Returns -EIO. */
int probe_error(jvmtiError code, const char *what, struct error *err);
/* Frees what any JVMTI environment has returned. Accepts NULL. */
void probe_release(void *memory);

/* Clears an exception that our own call raised, and returns whether there was one. */
bool probe_threw(JNIEnv *jni);
/* For a callback: -Xcheck:jni counts the local references of the thread's callers against it. */
void probe_allow_many_references(JNIEnv *jni);
/* A global reference that is kept for good, or NULL. */
jclass probe_find_class(JNIEnv *jni, const char *name);
/* The Unsafe that this JDK itself uses, likewise. On the control thread. */
jclass probe_unsafe_class(JNIEnv *jni);
/* NULL if there is none, also when `class` is NULL. */
jfieldID probe_find_field(JNIEnv *jni, jclass class, const char *name, const char *descriptor);
/* An instance method, or NULL. */
jmethodID probe_find_method(JNIEnv *jni, const char *class_name, const char *name,
                            const char *descriptor);
/* Calls a method that takes nothing and returns an object. NULL if it throws, or either is NULL. */
jobject probe_call(JNIEnv *jni, jobject object, jmethodID method);
