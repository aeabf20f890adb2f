#include "agent/probes/unmounted/jdk_fields.h"

/* FindClass would initialize it. */
static jclass load(JNIEnv *jni, const char *name)
{
    jclass class_class = (*jni)->FindClass(jni, "java/lang/Class");
    if (probe_threw(jni))
        return NULL;
    jmethodID for_name =
        (*jni)->GetStaticMethodID(jni, class_class, "forName",
                                  "(Ljava/lang/String;ZLjava/lang/ClassLoader;)Ljava/lang/Class;");
    jstring text = probe_threw(jni) ? NULL : (*jni)->NewStringUTF(jni, name);
    if (probe_threw(jni) || !text)
        return NULL;
    jclass class =
        (*jni)->CallStaticObjectMethod(jni, class_class, for_name, text, JNI_FALSE, NULL);
    return probe_threw(jni) ? NULL : (*jni)->NewGlobalRef(jni, class);
}

static jclass class_of(JNIEnv *jni, struct jdk_class *class)
{
    if (!class->was_sought && local_frame_for_many(jni)) {
        class->class = load(jni, class->name);
        class->was_sought = true;
        (*jni)->PopLocalFrame(jni, NULL);
    }
    return class->class;
}

bool jdk_class_is_in_use(JNIEnv *jni, struct jdk_class *class)
{
    jvmtiEnv *jvmti = host_jvm()->jvmti;
    jint status = 0;
    if (!class->is_initialized && class_of(jni, class) &&
        (*jvmti)->GetClassStatus(jvmti, class->class, &status) == JVMTI_ERROR_NONE)
        class->is_initialized = status & JVMTI_CLASS_STATUS_INITIALIZED;
    return class->is_initialized;
}

bool jdk_is_instance(JNIEnv *jni, jobject object, struct jdk_class *class)
{
    return object && class_of(jni, class) && (*jni)->IsInstanceOf(jni, object, class->class);
}

static jfieldID find(JNIEnv *jni, struct jdk_field *field, bool is_static)
{
    if (field->was_sought || !jdk_class_is_in_use(jni, field->holder))
        return field->id;
    jfieldID id = (is_static ? (*jni)->GetStaticFieldID : (*jni)->GetFieldID)(
        jni, field->holder->class, field->name, field->descriptor);
    field->id = probe_threw(jni) ? NULL : id;
    field->was_sought = true;
    return field->id;
}

jfieldID jdk_field_id(JNIEnv *jni, struct jdk_field *field)
{
    return find(jni, field, false);
}

jobject jdk_object(JNIEnv *jni, jobject object, struct jdk_field *field)
{
    return jdk_is_instance(jni, object, field->holder) && jdk_field_id(jni, field)
               ? (*jni)->GetObjectField(jni, object, field->id)
               : NULL;
}

jint jdk_int(JNIEnv *jni, jobject object, struct jdk_field *field)
{
    return jdk_is_instance(jni, object, field->holder) && jdk_field_id(jni, field)
               ? (*jni)->GetIntField(jni, object, field->id)
               : 0;
}

jlong jdk_long(JNIEnv *jni, jobject object, struct jdk_field *field)
{
    return jdk_is_instance(jni, object, field->holder) && jdk_field_id(jni, field)
               ? (*jni)->GetLongField(jni, object, field->id)
               : 0;
}

jlong jdk_static_long(JNIEnv *jni, struct jdk_field *field)
{
    return find(jni, field, true) ? (*jni)->GetStaticLongField(jni, field->holder->class, field->id)
                                  : 0;
}

jobject jdk_static_object(JNIEnv *jni, struct jdk_field *field)
{
    return find(jni, field, true)
               ? (*jni)->GetStaticObjectField(jni, field->holder->class, field->id)
               : NULL;
}

jint jdk_int_constant(JNIEnv *jni, struct jdk_class *class, const char *name)
{
    struct jdk_field field = { .holder = class, .name = name, .descriptor = "I" };
    return find(jni, &field, true) ? (*jni)->GetStaticIntField(jni, class->class, field.id) : -1;
}
