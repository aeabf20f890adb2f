/* The native part of JniRecursion. */
#include <jni.h>

JNIEXPORT void JNICALL Java_JniRecursion_viaJni(JNIEnv *jni, jclass class, jint depth)
{
    static jmethodID descend;
    if (!descend)
        descend = (*jni)->GetStaticMethodID(jni, class, "descend", "(I)V");
    (*jni)->CallStaticVoidMethod(jni, class, descend, depth);
    __asm__ volatile(""); /* keeps the call from becoming a jump */
}
