#include "agent/probes/span/loaded.h"

#include "agent/runtime/host_jvm.h"

#include <string.h>

bool loaded_list(struct loaded_classes *classes, jvmtiEnv *jvmti, JNIEnv *jni)
{
    *classes = (struct loaded_classes){ .jvmti = jvmti, .jni = jni };
    if (!local_frame_for_many(jni))
        return false;
    if ((*jvmti)->GetLoadedClasses(jvmti, &classes->count, &classes->items) == JVMTI_ERROR_NONE)
        return true;
    (*jni)->PopLocalFrame(jni, NULL);
    return false;
}

void loaded_release(struct loaded_classes *classes)
{
    probe_release(classes->jvmti, classes->items);
    (*classes->jni)->PopLocalFrame(classes->jni, NULL);
}

bool loaded_name(jvmtiEnv *jvmti, jclass class, char name[PROBE_MAX_NAME])
{
    char *signature = NULL;
    if ((*jvmti)->GetClassSignature(jvmti, class, &signature, NULL) != JVMTI_ERROR_NONE)
        return false;
    size_t length = strlen(signature);
    /* Before JDK 15, only its name gives a lambda's class away, and retransforming one can crash.
     */
    bool is_plain = signature[0] == 'L' && length < PROBE_MAX_NAME && !strchr(signature, '.') &&
                    !strstr(signature, "$$Lambda$");
    if (is_plain) {
        memcpy(name, signature + 1, length - 2);
        name[length - 2] = '\0';
    }
    probe_release(jvmti, signature);
    return is_plain;
}

bool loaded_each_method(jvmtiEnv *jvmti, jclass class, method_visitor *visit, void *context)
{
    jint count = 0;
    jmethodID *methods = NULL;
    if ((*jvmti)->GetClassMethods(jvmti, class, &count, &methods) != JVMTI_ERROR_NONE)
        return false;
    for (jint i = 0; i < count; i++) {
        char *name = NULL, *descriptor = NULL;
        jint access = 0;
        if ((*jvmti)->GetMethodName(jvmti, methods[i], &name, &descriptor, NULL) ==
                JVMTI_ERROR_NONE &&
            (*jvmti)->GetMethodModifiers(jvmti, methods[i], &access) == JVMTI_ERROR_NONE)
            visit(context, name, descriptor, (uint32_t)access);
        probe_release(jvmti, name);
        probe_release(jvmti, descriptor);
    }
    probe_release(jvmti, methods);
    return true;
}
