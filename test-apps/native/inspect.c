/* What Inspect asks of JVMTI. */
#include <jvmti.h>
#include <stddef.h>

static jvmtiEnv *environment_with(JNIEnv *jni, jvmtiCapabilities wanted)
{
    JavaVM *vm = NULL;
    jvmtiEnv *jvmti = NULL;
    if ((*jni)->GetJavaVM(jni, &vm) != JNI_OK ||
        (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_2) != JNI_OK ||
        (*jvmti)->AddCapabilities(jvmti, &wanted) != JVMTI_ERROR_NONE)
        return NULL;
    return jvmti;
}

JNIEXPORT jint JNICALL Java_Inspect_codeLength(JNIEnv *jni, jclass class, jobject method)
{
    (void)class;
    static jvmtiEnv *jvmti;
    if (!jvmti && !(jvmti = environment_with(jni, (jvmtiCapabilities){ 0 })))
        return -1;
    jlocation start = 0, end = -2;
    (*jvmti)->GetMethodLocation(jvmti, (*jni)->FromReflectedMethod(jni, method), &start, &end);
    return (jint)end + 1;
}

JNIEXPORT jboolean JNICALL Java_Inspect_claimAllocationSampling(JNIEnv *jni, jclass class)
{
    (void)class;
    jvmtiCapabilities wanted = { .can_generate_sampled_object_alloc_events = 1 };
    return environment_with(jni, wanted) != NULL;
}
