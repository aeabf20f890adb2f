#include "agent/probes/support.h"

#include <errno.h>

int probe_environment(jvmtiEnv **jvmti, const jvmtiCapabilities *capabilities,
                      const jvmtiEventCallbacks *callbacks, const char *what, struct error *err)
{
    JavaVM *vm = host_jvm()->vm;
    if (!*jvmti && (*vm)->GetEnv(vm, (void **)jvmti, JVMTI_VERSION_1_2) != JNI_OK) {
        *jvmti = NULL;
        return error_say(err, -ENOTSUP, "cannot %s: this JVM gives no JVMTI environment", what);
    }
    jvmtiError code =
        capabilities ? (**jvmti)->AddCapabilities(*jvmti, capabilities) : JVMTI_ERROR_NONE;
    if (code == JVMTI_ERROR_NONE && callbacks)
        code = (**jvmti)->SetEventCallbacks(*jvmti, callbacks, sizeof *callbacks);
    return code ? probe_error(code, what, err) : 0;
}

jvmtiError probe_set_event(jvmtiEnv *jvmti, jvmtiEvent event, bool on)
{
    return (*jvmti)->SetEventNotificationMode(jvmti, on ? JVMTI_ENABLE : JVMTI_DISABLE, event,
                                              NULL);
}

int probe_error(jvmtiError code, const char *what, struct error *err)
{
    jvmtiEnv *jvmti = host_jvm()->jvmti;
    char *name = NULL;
    (*jvmti)->GetErrorName(jvmti, code, &name);
    error_say(err, -EIO, "cannot %s: %s", what, name ? name : "unknown JVMTI error");
    probe_release(name);
    return -EIO;
}

void probe_release(void *memory)
{
    jvmtiEnv *jvmti = host_jvm()->jvmti;
    if (memory)
        (*jvmti)->Deallocate(jvmti, memory);
}

bool probe_threw(JNIEnv *jni)
{
    if (!(*jni)->ExceptionCheck(jni))
        return false;
    (*jni)->ExceptionClear(jni);
    return true;
}

void probe_allow_many_references(JNIEnv *jni)
{
    enum {
        MOST = 65536 /* the default of MaxJNILocalCapacity */
    };
    (*jni)->EnsureLocalCapacity(jni, MOST);
    probe_threw(jni);
}

jclass probe_find_class(JNIEnv *jni, const char *name)
{
    jclass local = (*jni)->FindClass(jni, name);
    if (probe_threw(jni))
        return NULL;
    jclass global = (*jni)->NewGlobalRef(jni, local);
    (*jni)->DeleteLocalRef(jni, local);
    return global;
}

jclass probe_unsafe_class(JNIEnv *jni)
{
    static jclass unsafe;
    if (!unsafe)
        unsafe = probe_find_class(jni, host_jvm()->java_version == 8 ? "sun/misc/Unsafe"
                                                                     : "jdk/internal/misc/Unsafe");
    return unsafe;
}

jfieldID probe_find_field(JNIEnv *jni, jclass class, const char *name, const char *descriptor)
{
    jfieldID field = class ? (*jni)->GetFieldID(jni, class, name, descriptor) : NULL;
    return probe_threw(jni) ? NULL : field;
}

jmethodID probe_find_method(JNIEnv *jni, const char *class_name, const char *name,
                            const char *descriptor)
{
    jclass class = (*jni)->FindClass(jni, class_name);
    jmethodID method = probe_threw(jni) ? NULL : (*jni)->GetMethodID(jni, class, name, descriptor);
    bool threw = probe_threw(jni);
    (*jni)->DeleteLocalRef(jni, class);
    return threw ? NULL : method;
}

jobject probe_call(JNIEnv *jni, jobject object, jmethodID method)
{
    jobject result = object && method ? (*jni)->CallObjectMethod(jni, object, method) : NULL;
    return probe_threw(jni) ? NULL : result;
}
