/*
 * Reads private fields of the JDK's classes without initializing them, which would start the JDK's
 * schedulers and pollers. What this JDK lacks, or has not used yet, reads as null or 0.
 * For one thread at a time.
 */
#pragma once

#include "agent/probes/support.h"

/* Give the name, and leave the rest zero. */
struct jdk_class {
    const char *name; /* "java.lang.VirtualThread" */
    jclass class;
    bool was_sought, is_initialized;
};

struct jdk_field {
    struct jdk_class *holder;
    const char *name, *descriptor;
    jfieldID id;
    bool was_sought;
};

#define JDK_FIELD(class, field, type)                                                              \
    {                                                                                              \
        .holder = (class), .name = (field), .descriptor = (type)                                   \
    }

bool jdk_class_is_in_use(JNIEnv *jni, struct jdk_class *class);
bool jdk_is_instance(JNIEnv *jni, jobject object, struct jdk_class *class);
/* Of an instance field; NULL until its class is in use. */
jfieldID jdk_field_id(JNIEnv *jni, struct jdk_field *field);

/* `object` may be NULL, or of another class. Objects are returned as local references. */
jobject jdk_object(JNIEnv *jni, jobject object, struct jdk_field *field);
jint jdk_int(JNIEnv *jni, jobject object, struct jdk_field *field);
jlong jdk_long(JNIEnv *jni, jobject object, struct jdk_field *field);
jlong jdk_static_long(JNIEnv *jni, struct jdk_field *field);
jobject jdk_static_object(JNIEnv *jni, struct jdk_field *field);
/* -1 if there is no such constant. */
jint jdk_int_constant(JNIEnv *jni, struct jdk_class *class, const char *name);
