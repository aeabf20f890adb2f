/*
 * Has the JVM discard compiled code, which JVMTI has no call for. The JVM does it itself, at a
 * safepoint and with the frames that are running, when a class of ours is retransformed. These need
 * the class hook to be on.
 */
#pragma once

#include "agent/probes/support.h"
#include "jvm/walk/nmethods.h"

/* For JDK 8 and 11, with the dependency flag true. True when none of them can run any more. */
MUST_CHECK bool discard_nmethods(JNIEnv *jni, const nmethod_list *nmethods);
/* With the dependency flag false. */
MUST_CHECK bool discard_everything(JNIEnv *jni);
/* Whether this is one of the classes that they retransform. */
bool discard_owns(jclass class);
