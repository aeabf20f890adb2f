/* A JVMTI agent that holds every collection's safepoint until the file "resume" exists. */
#include <jvmti.h>
#include <stdio.h>
#include <unistd.h>

static void JNICALL on_collection(jvmtiEnv *jvmti)
{
    (void)jvmti;
    dprintf(STDOUT_FILENO, "PAUSED\n");
    while (access("resume", F_OK) != 0)
        usleep(10000);
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
    (void)options, (void)reserved;
    jvmtiEnv *jvmti;
    jvmtiCapabilities wanted = { .can_generate_garbage_collection_events = 1 };
    jvmtiEventCallbacks callbacks = { .GarbageCollectionStart = on_collection };
    if ((*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_0) != JNI_OK ||
        (*jvmti)->AddCapabilities(jvmti, &wanted) ||
        (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks) ||
        (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE,
                                           JVMTI_EVENT_GARBAGE_COLLECTION_START, NULL))
        return JNI_ERR;
    return JNI_OK;
}
