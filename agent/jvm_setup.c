/* What the agent finds out about its JVM, once. */
#include "agent/agent.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void enable(jvmtiEvent event)
{
    (void)(*agent.jvmti)->SetEventNotificationMode(agent.jvmti, JVMTI_ENABLE, event, NULL);
}

/* A JVM accepts an attach a little before it has finished starting, and JVMTI only after. */
static bool get_environment(bool wait_until_live, jvmtiEnv **out)
{
    enum {
        TRIES = 1000,
        PAUSE_US = 10000
    };
    jvmtiPhase phase;
    *out = NULL;
    for (int i = 0; i < TRIES; i++) {
        if (!*out && (*agent.vm)->GetEnv(agent.vm, (void **)out, JVMTI_VERSION_1_2) != JNI_OK)
            *out = NULL;
        if (!wait_until_live ||
            (*out && !(**out)->GetPhase(*out, &phase) && phase == JVMTI_PHASE_LIVE))
            break;
        usleep(PAUSE_US);
    }
    return *out != NULL;
}

/* The Java launcher need not have loaded the JVM's library globally. */
static void *open_libjvm(void)
{
    Dl_info library;
    if (!dladdr((void *)(*agent.vm)->GetEnv, &library))
        return NULL;
    return dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
}

/* Whether an agent from the command line has asked for capabilities. Ours would hide the answer. */
static bool began_with_agent(void)
{
    static const char *const options[] = { "-agentpath:", "-agentlib:", "-javaagent:", "-Xrun" };
    struct vmstructs vs;
    void *libjvm = open_libjvm();
    if (!libjvm || !vmstructs_open(libjvm, &vs))
        return false;
    const bool *asked =
        (void *)vmstructs_static(&vs, "JvmtiExport::_can_hotswap_or_post_breakpoint");
    const int *count = (void *)vmstructs_static(&vs, "Arguments::_num_jvm_args");
    char **const *args = (void *)vmstructs_static(&vs, "Arguments::_jvm_args_array");
    for (int i = 0; asked && *asked && count && args && i < *count; i++) {
        for (size_t k = 0; k < ARRAY_SIZE(options); k++) {
            if (strncmp((*args)[i], options[k], strlen(options[k])) == 0)
                return true;
        }
    }
    return false;
}

int jvm_connect(jvmtiEventVMInit on_init, struct error *err)
{
    if (agent.jvmti)
        return 0;
    jvmtiEnv *jvmti;
    if (!get_environment(!on_init, &jvmti))
        return error_say(err, -ENOTSUP,
                         "this JVM has no JVMTI; everytick needs HotSpot 8 or later");

    agent.began_with_agent = agent.preloaded || began_with_agent();
    jvmtiCapabilities wanted = { .can_generate_compiled_method_load_events = 1,
                                 .can_generate_garbage_collection_events = 1 };
    jvmtiEventCallbacks callbacks = jvm_callbacks();
    callbacks.VMInit = on_init;
    jvmtiError failure = (*jvmti)->AddCapabilities(jvmti, &wanted);
    if (!failure)
        failure = (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks);
    if (failure) {
        (void)(*jvmti)->DisposeEnvironment(jvmti);
        return error_say(err, -ENOTSUP, "the JVM refused the agent's events (JVMTI error %d)",
                         failure);
    }

    agent.jvmti = jvmti;
    enable(JVMTI_EVENT_VM_DEATH);
    if (on_init) {
        enable(JVMTI_EVENT_VM_INIT);
        enable(JVMTI_EVENT_COMPILED_METHOD_LOAD);
    }
    return 0;
}

static const char *collector_of(const struct vmstructs *vs)
{
    static const char *const collectors[][2] = {
        { "UseG1GC", "G1" },
        { "UseZGC", "ZGC" },
        { "UseShenandoahGC", "Shenandoah" },
        { "UseParallelGC", "Parallel" },
        { "UseConcMarkSweepGC", "CMS" },
        { "UseEpsilonGC", "Epsilon" },
    };
    for (size_t i = 0; i < ARRAY_SIZE(collectors); i++) {
        if (vmstructs_flag(vs, collectors[i][0]) == VM_FLAG_ON)
            return collectors[i][1];
    }
    /* On a small machine, JDK 8 chooses it without setting its flag. */
    return vmstructs_flag(vs, "UseSerialGC") == VM_FLAG_MISSING ? "" : "Serial";
}

static void read_property(JNIEnv *jni, const char *name, char *out, size_t size)
{
    jclass system = (*jni)->FindClass(jni, "java/lang/System");
    jmethodID get = system ? (*jni)->GetStaticMethodID(jni, system, "getProperty",
                                                       "(Ljava/lang/String;)Ljava/lang/String;")
                           : NULL;
    jstring key = get ? (*jni)->NewStringUTF(jni, name) : NULL;
    jstring value = key ? (*jni)->CallStaticObjectMethod(jni, system, get, key) : NULL;
    (*jni)->ExceptionClear(jni);
    const char *text = value ? (*jni)->GetStringUTFChars(jni, value, NULL) : NULL;
    (*jni)->ExceptionClear(jni);
    if (text) {
        (void)snprintf(out, size, "%s", text);
        (*jni)->ReleaseStringUTFChars(jni, value, text);
    }
}

static uint32_t java_version(void)
{
    char *text;
    if ((*agent.jvmti)->GetSystemProperty(agent.jvmti, "java.vm.specification.version", &text))
        return 0;
    uint32_t version = strtoul(strncmp(text, "1.", 2) == 0 ? text + 2 : text, NULL, 10);
    (void)(*agent.jvmti)->Deallocate(agent.jvmti, (unsigned char *)text);
    return version;
}

static int find_thread_fields(JNIEnv *jni, struct error *err)
{
    jclass class = (*jni)->FindClass(jni, "java/lang/Thread");
    agent.thread_pointer = class ? (*jni)->GetFieldID(jni, class, "eetop", "J") : NULL;
    agent.thread_id = agent.thread_pointer ? (*jni)->GetFieldID(jni, class, "tid", "J") : NULL;
    (*jni)->ExceptionClear(jni);

    jthread self;
    if (!agent.thread_id || (*agent.jvmti)->GetCurrentThread(agent.jvmti, &self))
        return error_say(err, -ENOTSUP,
                         "this JVM's threads are not HotSpot's; everytick needs "
                         "HotSpot 8 or later");
    agent.env_offset =
        (intptr_t)jni - (intptr_t)(*jni)->GetLongField(jni, self, agent.thread_pointer);
    return 0;
}

int jvm_examine(JNIEnv *jni, struct error *err)
{
    if (agent.described)
        return 0;
    struct vmstructs vs;
    void *libjvm = open_libjvm();
    if (!libjvm || !vmstructs_open(libjvm, &vs))
        return error_say(err, -ENOTSUP,
                         "this JVM is not HotSpot; everytick needs HotSpot 8 or later");
    int rc = find_thread_fields(jni, err);
    if (rc < 0)
        return rc;

    agent.hello = (struct stream_hello){ .magic = STREAM_MAGIC,
                                         .version = STREAM_VERSION,
                                         .java_version = java_version() };
    read_property(jni, "java.version", agent.hello.jvm, sizeof agent.hello.jvm);
    (void)snprintf(agent.hello.collector, sizeof agent.hello.collector, "%s", collector_of(&vs));

    hotspot_describe(&vs, agent.hello.java_version, &agent.hotspot);
    perf_data_find(&vs, &agent.perf_data);
    if (agent.hotspot.support >= SUPPORT_NAMES)
        agent.asgct = (asgct_function *)dlsym(libjvm, "AsyncGetCallTrace");
    agent.os_thread = vmstructs_field(&vs, "JavaThread::_osthread|Thread::_osthread");
    agent.os_thread_id = vmstructs_field(&vs, "OSThread::_thread_id");
    agent.checks_jni = vmstructs_flag(&vs, "CheckJNICalls") == VM_FLAG_ON;

    enum vm_flag between_safepoints = vmstructs_flag(&vs, "DebugNonSafepoints");
    agent.never_precise = between_safepoints == VM_FLAG_OFF;
    agent.precision.all =
        between_safepoints == VM_FLAG_ON || (agent.preloaded && !agent.never_precise);
    agent.described = true;
    return 0;
}
