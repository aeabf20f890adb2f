/*
 * Makes the method ids that AsyncGetCallTrace reports. The JVM never frees one, and JDK 8 takes
 * longer for each that a loader has. So where our own walker names the frames, and the ids only
 * serve to check it, a JVM's whole life gets a fixed allowance of them.
 */
#include "agent/agent.h"
#include "agent/probes/probe.h"
#include "common/options/options.h"

#define ALLOWED_NS (300 * NS_PER_MS)
#define ALLOWED_IDS 300000

bool needs_method_ids(const struct recording *r)
{
    return r->config->walker == WALKER_ASGCT || agent.hotspot.support < SUPPORT_WALKING;
}

static bool allowed(bool essential)
{
    return essential || (agent.method_id_ns < ALLOWED_NS && agent.method_id_count < ALLOWED_IDS);
}

void method_ids_create(jclass class, bool essential)
{
    if (!allowed(essential))
        return;
    uint64_t start = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    jint count;
    jmethodID *methods;
    if ((*agent.jvmti)->GetClassMethods(agent.jvmti, class, &count, &methods) != JVMTI_ERROR_NONE)
        return;
    (void)(*agent.jvmti)->Deallocate(agent.jvmti, (unsigned char *)methods);
    agent.method_id_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID) - start;
    agent.method_id_count += count;
}

/* Without it, -Xcheck:jni warns of the many references that one JVMTI call returns. */
bool local_frame_for_many(JNIEnv *jni)
{
    enum {
        MOST_THAT_THE_JVM_GRANTS = 65536
    };
    bool pushed = (*jni)->PushLocalFrame(jni, MOST_THAT_THE_JVM_GRANTS) == JNI_OK ||
                  ((*jni)->ExceptionClear(jni), (*jni)->PushLocalFrame(jni, 16) == JNI_OK);
    (*jni)->ExceptionClear(jni);
    return pushed;
}

void method_ids_create_all(JNIEnv *jni, bool essential)
{
    jint count;
    jclass *classes;
    if (!allowed(essential) || !local_frame_for_many(jni))
        return;
    if ((*agent.jvmti)->GetLoadedClasses(agent.jvmti, &count, &classes) == JVMTI_ERROR_NONE) {
        /* Most of these have their ids from an earlier recording, and are not charged twice. */
        uint64_t made_before = atomic_exchange(&agent.method_id_count, 0);
        agent.method_id_ns = 0;
        for (jint i = 0; i < count && allowed(essential) && !milestone_wait(STOP_WANTED, 0); i++)
            method_ids_create(classes[i], essential);
        agent.method_id_count = max_u64(agent.method_id_count, made_before);
        (void)(*agent.jvmti)->Deallocate(agent.jvmti, (unsigned char *)classes);
    }
    (void)(*jni)->PopLocalFrame(jni, NULL);
}
