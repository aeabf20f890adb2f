/* The native half of Plugins.java. */
#include "common/base.h"

#include <dlfcn.h>
#include <jni.h>

JNIEXPORT jlong JNICALL Java_Plugins_load(JNIEnv *env, jclass class, jstring path)
{
    (void)class;
    const char *text = (*env)->GetStringUTFChars(env, path, NULL);
    void *library = dlopen(text, RTLD_NOW);
    (*env)->ReleaseStringUTFChars(env, path, text);
    return (jlong)library;
}

JNIEXPORT void JNICALL Java_Plugins_run(JNIEnv *env, jclass class, jlong library, jint milliseconds)
{
    (void)env;
    (void)class;
    void (*work)(void) = (void (*)(void))dlsym((void *)library, "plugin_work");
    uint64_t end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + (uint64_t)milliseconds * NS_PER_MS;
    while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end)
        work();
}

JNIEXPORT void JNICALL Java_Plugins_unload(JNIEnv *env, jclass class, jlong library)
{
    (void)env;
    (void)class;
    dlclose((void *)library);
}
