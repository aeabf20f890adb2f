/* Stands between Java and the JVM's Unsafe.park, where java.util.concurrent's locks wait. */
#pragma once

#include "agent/probes/support.h"

typedef void JNICALL park_function(JNIEnv *jni, jobject unsafe, jboolean is_absolute, jlong time);

/*
 * Has the JVM call `hook` for each park. `jvmti` must be able to watch native methods being bound,
 * with park_hook_on_bind as its callback.
 */
MUST_CHECK bool park_hook_install(jvmtiEnv *jvmti, JNIEnv *jni, park_function *hook);
/* Threads that are parked in the hook still return through it. */
void park_hook_remove(JNIEnv *jni);
/* For the hook to call: does what a park would have done without us. */
park_function park_hook_pass_on;

void JNICALL park_hook_on_bind(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jmethodID method,
                               void *address, void **new_address);
