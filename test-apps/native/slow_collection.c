/* An agent that keeps a CPU busy in the first collection, for the seconds that its option gives. */
#include <jvmti.h>
#include <stdlib.h>
#include <time.h>

static long seconds;

static void JNICALL on_collection(jvmtiEnv *jvmti)
{
    (void)jvmti;
    for (time_t end = time(NULL) + seconds; seconds && time(NULL) <= end;)
        continue;
    seconds = 0;
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
    (void)reserved;
    seconds = strtol(options, NULL, 10);
    jvmtiEnv *jvmti;
    jvmtiCapabilities wanted = { .can_generate_garbage_collection_events = 1 };
    jvmtiEventCallbacks callbacks = { .GarbageCollectionStart = on_collection };
    return (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_2) ||
           (*jvmti)->AddCapabilities(jvmti, &wanted) ||
           (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks) ||
           (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE,
                                              JVMTI_EVENT_GARBAGE_COLLECTION_START, NULL);
}
