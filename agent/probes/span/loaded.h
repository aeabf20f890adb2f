/* Going through the JVM's loaded classes and their methods, by name. */
#pragma once

#include "agent/probes/support.h"

struct loaded_classes {
    jvmtiEnv *jvmti;
    JNIEnv *jni;
    jclass *items;
    jint count;
};

/* False when the JVM refuses. Otherwise the classes stay loaded until loaded_release. */
MUST_CHECK bool loaded_list(struct loaded_classes *classes, jvmtiEnv *jvmti, JNIEnv *jni);
void loaded_release(struct loaded_classes *classes);

/* Writes "com/shop/Orders". False for arrays, hidden classes, and names that are too long. */
bool loaded_name(jvmtiEnv *jvmti, jclass class, char name[PROBE_MAX_NAME]);

typedef void method_visitor(void *context, const char *name, const char *descriptor,
                            uint32_t access);
/* False for a class that is not linked yet, whose methods JVMTI does not tell. */
bool loaded_each_method(jvmtiEnv *jvmti, jclass class, method_visitor *visit, void *context);
