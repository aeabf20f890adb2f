#include "agent/probes/natives.h"

#include <stdlib.h>

static struct {
    bool (*action)(JNIEnv *, void *);
    void *argument;
    jmethodID method;
} boot_call;

/* Returns a local reference, or NULL. */
static jclass define_natives(JNIEnv *jni, const char *name, const struct native_method *methods,
                             uint32_t count)
{
    struct byte_writer file;
    jclass class = NULL;
    if (class_of_natives(name, methods, count, &file))
        class = (*jni)->DefineClass(jni, name, NULL, (const jbyte *)file.bytes.items,
                                    (jsize)file.bytes.count);
    free(file.bytes.items);
    if (probe_threw(jni)) /* it is there already */
        class = (*jni)->FindClass(jni, name);
    if (probe_threw(jni) || !class)
        return NULL;
    for (uint32_t i = 0; i < count; i++) {
        JNINativeMethod method = { (char *)methods[i].name, (char *)methods[i].descriptor,
                                   methods[i].code };
        (*jni)->RegisterNatives(jni, class, &method, 1);
        if (probe_threw(jni))
            return NULL;
    }
    /* Looking a method up initializes the class, which no application thread should wait for. */
    (*jni)->GetStaticMethodID(jni, class, methods[0].name, methods[0].descriptor);
    return probe_threw(jni) ? NULL : class;
}

bool probe_define_natives(JNIEnv *jni, const char *name, const struct native_method *methods,
                          uint32_t count)
{
    return define_natives(jni, name, methods, count) != NULL;
}

/* The JVM looks at the caller of the native method that binds, so this calls itself once. */
static jboolean JNICALL call_from_boot(JNIEnv *jni, jclass class, jboolean is_inner)
{
    if (is_inner)
        return boot_call.action && boot_call.action(jni, boot_call.argument);
    return (*jni)->CallStaticBooleanMethod(jni, class, boot_call.method, JNI_TRUE);
}

bool probe_as_boot_code(JNIEnv *jni, bool (*action)(JNIEnv *, void *), void *argument)
{
    static const struct native_method call = { "call", "(Z)Z", (void *)call_from_boot };
    static jclass class;
    if (!class) {
        jclass local = define_natives(jni, "everytick/Boot", &call, 1);
        if (!local)
            return false;
        boot_call.method = (*jni)->GetStaticMethodID(jni, local, call.name, call.descriptor);
        if (probe_threw(jni) || !(class = (*jni)->NewGlobalRef(jni, local)))
            return false;
    }
    boot_call.action = action;
    boot_call.argument = argument;
    bool done = (*jni)->CallStaticBooleanMethod(jni, class, boot_call.method, JNI_FALSE);
    boot_call.action = NULL;
    return !probe_threw(jni) && done;
}
