/* JVMTI's events: threads, generated code, classes and collections. */
#include "agent/agent.h"
#include "agent/probes/probe.h"
#include "common/options/options.h"

#include <errno.h>
#include <string.h>

static const jvmtiEvent RECORDED[] = {
    JVMTI_EVENT_THREAD_END,
    JVMTI_EVENT_THREAD_START,
    JVMTI_EVENT_DYNAMIC_CODE_GENERATED,
    JVMTI_EVENT_GARBAGE_COLLECTION_FINISH,
    JVMTI_EVENT_GARBAGE_COLLECTION_START,
    /* While this is on, the compilers record what is inlined at every instruction. */
    JVMTI_EVENT_COMPILED_METHOD_LOAD,
};

/* AsyncGetCallTrace refuses to work without the first, and the second makes its method ids. */
static const jvmtiEvent FOR_ASGCT[] = { JVMTI_EVENT_CLASS_LOAD, JVMTI_EVENT_CLASS_PREPARE };

/* Events stay on if no thread could attach to turn them off, and so can come before START. */
static struct recording *enter_started(void)
{
    struct recording *r = agent_enter();
    if (r && !r->slot_memory) {
        agent_leave();
        return NULL;
    }
    return r;
}

struct java_thread {
    uintptr_t address;
    uint64_t id;
    char *name; /* may be NULL */
};

/* This can wait for a safepoint, so it is done outside agent_enter. */
static struct java_thread inspect_thread(JNIEnv *jni, jthread thread)
{
    struct java_thread found = { 0 };
    jvmtiThreadInfo info;
    if (!agent.described)
        return found;
    if ((*agent.jvmti)->GetThreadInfo(agent.jvmti, thread, &info) == JVMTI_ERROR_NONE) {
        found.name = info.name;
        (*jni)->DeleteLocalRef(jni, info.thread_group);
        (*jni)->DeleteLocalRef(jni, info.context_class_loader);
    }
    found.id = (*jni)->GetLongField(jni, thread, agent.thread_id);
    found.address = (*jni)->GetLongField(jni, thread, agent.thread_pointer);
    return found;
}

static void release_thread(struct java_thread *thread)
{
    (void)(*agent.jvmti)->Deallocate(agent.jvmti, (unsigned char *)thread->name);
}

static void name_thread(struct recording *r, struct thread_entry *entry, uint32_t tid,
                        const struct java_thread *thread)
{
    if (thread->name)
        threads_name(r, entry, tid, thread->name, thread->id);
}

static void JNICALL on_thread_start(jvmtiEnv *jvmti, JNIEnv *jni, jthread self)
{
    (void)jvmti;
    struct java_thread thread = inspect_thread(jni, self);
    struct recording *r = enter_started();
    if (r) {
        uint32_t tid = current_tid();
        struct thread_entry *entry = threads_add(r, tid);
        if (entry) {
            entry->root_method = 0;
            entry->java_thread = (uintptr_t)jni - agent.env_offset;
            entry->left_java = false;
        }
        name_thread(r, entry, tid, &thread);
        agent_leave();
    }
    release_thread(&thread);
}

static void JNICALL on_thread_end(jvmtiEnv *jvmti, JNIEnv *jni, jthread self)
{
    (void)jvmti;
    struct java_thread thread = inspect_thread(jni, self);
    struct recording *r = enter_started();
    if (r) {
        uint32_t tid = current_tid();
        struct thread_entry *entry = threads_add(r, tid);
        if (entry) {
            name_thread(r, entry, tid, &thread);
            pthread_mutex_lock(&r->threads.lock);
            entry->left_java = true;
            entry->java_thread = 0;
            pthread_mutex_unlock(&r->threads.lock);
            entry->scans = 0;
            r->threads_left_java = true;
        }
        agent_leave();
    }
    release_thread(&thread);
}

/* A thread that was there before its events were on may end at any moment. */
static void adopt_thread(struct recording *r, JNIEnv *jni, jthread object)
{
    struct memory mem = { .by_syscall = !agent.faults_guarded };
    struct java_thread thread = inspect_thread(jni, object);
    uint32_t tid = java_thread_tid(&mem, thread.address);
    bool alive =
        tid && (uintptr_t)(*jni)->GetLongField(jni, object, agent.thread_pointer) == thread.address;
    struct thread_entry *entry = alive ? threads_add(r, tid) : NULL;
    if (entry) {
        pthread_mutex_lock(&r->threads.lock);
        if (!entry->left_java)
            entry->java_thread = thread.address;
        pthread_mutex_unlock(&r->threads.lock);
        name_thread(r, entry, tid, &thread);
    }
    release_thread(&thread);
}

static void adopt_threads(struct recording *r, JNIEnv *jni)
{
    jint count;
    jthread *threads;
    if (!local_frame_for_many(jni))
        return;
    if ((*agent.jvmti)->GetAllThreads(agent.jvmti, &count, &threads) == JVMTI_ERROR_NONE) {
        for (jint i = 0; i < count; i++)
            adopt_thread(r, jni, threads[i]);
        (void)(*agent.jvmti)->Deallocate(agent.jvmti, (unsigned char *)threads);
    } else {
        agent_warn("the JVM was too short of memory to list its threads, so their stacks are cut "
                   "short; record again");
    }
    (void)(*jni)->PopLocalFrame(jni, NULL);
}

static void JNICALL on_stub(jvmtiEnv *jvmti, const char *name, const void *address, jint size)
{
    (void)jvmti;
    enum {
        MAX_NAME_SIZE = 128
    };
    struct recording *r = enter_started();
    if (!r)
        return;
    uint64_t buffer[(sizeof(struct stream_stub) + MAX_NAME_SIZE) / 8];
    struct stream_stub *record = (void *)buffer;
    size_t length = name ? strnlen(name, MAX_NAME_SIZE) : 0;
    *record = (struct stream_stub){ (uintptr_t)address, size };
    if (length)
        memcpy(record->name, name, length);
    (void)send_counted(r, STREAM_STUB, record, sizeof *record + length);
    agent_leave();
}

static void JNICALL on_compiled(jvmtiEnv *jvmti, jmethodID method, jint size, const void *code,
                                jint map_size, const jvmtiAddrLocationMap *map, const void *info)
{
    (void)jvmti, (void)method, (void)size, (void)map_size, (void)map, (void)info;
    struct recording *r = agent.precision.all || agent.never_precise ? NULL : enter_started();
    if (!r)
        return;
    const struct hotspot *vm = &agent.hotspot;
    struct memory mem = { .by_syscall = !agent.faults_guarded };
    struct blob blob = code_cache_find(vm, &mem, (uintptr_t)code);
    if (blob.kind == BLOB_NMETHOD)
        precision_mark(&agent.precision, peek_field(&mem, blob.address, vm->nmethod.compile_id));
    agent_leave();
}

static void JNICALL on_class_load(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jclass class)
{
    (void)jvmti, (void)jni, (void)thread, (void)class;
}

static void JNICALL on_class_prepare(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jclass class)
{
    (void)jvmti, (void)jni, (void)thread;
    struct recording *r = enter_started();
    if (!r)
        return;
    bool essential = needs_method_ids(r);
    agent_leave();
    method_ids_create(class, essential);
}

static void JNICALL on_pause_start(jvmtiEnv *jvmti)
{
    (void)jvmti;
    struct recording *r = enter_started();
    if (r) {
        r->pause_start = monotonic_ns();
        agent_leave();
    }
}

static void JNICALL on_pause_end(jvmtiEnv *jvmti)
{
    (void)jvmti;
    enum {
        MAX_CAUSE_SIZE = 80
    };
    uint64_t now = monotonic_ns();
    struct recording *r = enter_started();
    if (!r)
        return;
    uint64_t start = atomic_exchange(&r->pause_start, 0);
    if (start) {
        uint64_t buffer[(sizeof(struct stream_gc_pause) + MAX_CAUSE_SIZE) / 8];
        struct stream_gc_pause *record = (void *)buffer;
        *record = (struct stream_gc_pause){ start, now - start };
        perf_data_gc_cause(&agent.perf_data, record->cause, MAX_CAUSE_SIZE);
        (void)send_counted(r, STREAM_GC_PAUSE, record, sizeof *record + strlen(record->cause));
    }
    agent_leave();
}

static void JNICALL on_vm_death(jvmtiEnv *jvmti, JNIEnv *jni)
{
    (void)jvmti, (void)jni;
    recording_jvm_dies();
}

jvmtiEventCallbacks jvm_callbacks(void)
{
    return (jvmtiEventCallbacks){
        .VMDeath = on_vm_death,
        .ThreadStart = on_thread_start,
        .ThreadEnd = on_thread_end,
        .ClassLoad = on_class_load,
        .ClassPrepare = on_class_prepare,
        .CompiledMethodLoad = on_compiled,
        .DynamicCodeGenerated = on_stub,
        .GarbageCollectionStart = on_pause_start,
        .GarbageCollectionFinish = on_pause_end,
    };
}

static jvmtiError set_events(jvmtiEventMode mode, const jvmtiEvent *events, size_t count)
{
    jvmtiError first_failure = JVMTI_ERROR_NONE;
    for (size_t i = 0; i < count; i++) {
        if (events[i] == JVMTI_EVENT_COMPILED_METHOD_LOAD && agent.preloaded)
            continue;
        jvmtiError failure =
            (*agent.jvmti)->SetEventNotificationMode(agent.jvmti, mode, events[i], NULL);
        first_failure = first_failure ? first_failure : failure;
    }
    return first_failure;
}

int jvm_events_start(struct recording *r, JNIEnv *jni, struct error *err)
{
    agent.precision.newest = 0;
    jvmtiError failure = set_events(JVMTI_ENABLE, RECORDED, ARRAY_SIZE(RECORDED));
    if (!failure && (r->config->walker == WALKER_AUTO || needs_method_ids(r)))
        failure = set_events(JVMTI_ENABLE, FOR_ASGCT, ARRAY_SIZE(FOR_ASGCT));
    if (!failure)
        failure = (*agent.jvmti)->GenerateEvents(agent.jvmti, JVMTI_EVENT_DYNAMIC_CODE_GENERATED);
    if (failure)
        return error_say(err, -EIO, "the JVM refused the agent's events (JVMTI error %d)", failure);
    adopt_threads(r, jni);
    return 0;
}

void jvm_events_stop(struct recording *r, JNIEnv *jni)
{
    adopt_threads(r, jni); /* for the names that they have by now */
    (void)set_events(JVMTI_DISABLE, RECORDED, ARRAY_SIZE(RECORDED));
    (void)set_events(JVMTI_DISABLE, FOR_ASGCT, ARRAY_SIZE(FOR_ASGCT));
}
