/* An agent that holds its JVM for a second before the live phase, and makes it look ready. */
#include <jvmti.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

static void *pose_as_last_thread(void *unused)
{
    prctl(PR_SET_NAME, "Notification Thread");
    sleep(2);
    return unused;
}

static void JNICALL on_start(jvmtiEnv *jvmti, JNIEnv *jni)
{
    (void)jvmti, (void)jni;
    pthread_t thread;
    pthread_create(&thread, NULL, pose_as_last_thread, NULL);
    dprintf(STDOUT_FILENO, "STARTING\n");
    sleep(1);
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
    (void)options, (void)reserved;
    jvmtiEnv *jvmti = NULL;
    if ((*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_2) != JNI_OK)
        return JNI_ERR;
    const jvmtiEventCallbacks callbacks = { .VMStart = on_start };
    (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks);
    (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_VM_START, NULL);
    return JNI_OK;
}
