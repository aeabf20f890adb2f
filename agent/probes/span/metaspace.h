/*
 * Whether the JVM has room to redefine classes. Running out of Metaspace in RetransformClasses is
 * an OutOfMemoryError like any other, and -XX:+ExitOnOutOfMemoryError then ends the JVM.
 */
#pragma once

#include "agent/probes/support.h"

/* Before the rest, in each recording, on the control thread. Fails as metaspace_check does. */
MUST_CHECK int metaspace_prepare(JNIEnv *jni, struct error *err);
/* Returns 0 if `bytes` fit with some to spare, or -ENOSPC with "needs about ..." and the fix. */
MUST_CHECK int metaspace_check(JNIEnv *jni, uint64_t bytes, struct error *err);
