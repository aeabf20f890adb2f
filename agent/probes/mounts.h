/* HotSpot's events for a virtual thread that gets or leaves a carrier (JDK 21 and later). */
#pragma once

#include "agent/probes/support.h"

/* Runs on the carrier. */
typedef void JNICALL mount_callback(jvmtiEnv *jvmti, JNIEnv *jni, jthread virtual_thread);

/* False where the JVM has no such events. */
bool mounts_watch(jvmtiEnv *jvmti, mount_callback *on_mount, mount_callback *on_unmount);
void mounts_unwatch(jvmtiEnv *jvmti);
