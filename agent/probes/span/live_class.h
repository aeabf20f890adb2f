/* What the JVM holds of a loaded class, linked or not. Reading it loads and links nothing. */
#pragma once

#include "agent/probes/support.h"
#include "jvm/layout/instance_klass.h"

/* Before the rest, in each recording, on the control thread. */
MUST_CHECK int live_class_prepare(JNIEnv *jni, struct error *err);

/* The arguments for the functions of instance_klass.h. Get one for each short run of reads. */
struct klass {
    struct klass_layout layout;
    uintptr_t address; /* 0 if it cannot be read */
};

struct klass live_class_klass(JNIEnv *jni, jclass class);

struct live_class {
    struct class_outline outline;
    unsigned char *pool_bytes;
};

/* Whatever it returns, call live_class_release. */
MUST_CHECK bool live_class_read(JNIEnv *jni, jclass class, struct live_class *out);
void live_class_release(struct live_class *class);
