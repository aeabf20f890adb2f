/*
 * Redefining a class in JDK 8 and 11 discards whatever nmethod each of its methods points to
 * (mark_for_evol_deoptimization in code/codeCache.cpp). So a class is made whose methods are never
 * called, and each is pointed at an nmethod that must go. Retransforming the nmethods' own classes
 * would not do: it leaves OSR code running, and a lambda's class cannot be retransformed.
 *
 * Nor would marking them ourselves. A class that loads meanwhile takes a marked nmethod for
 * discarded, and leaves it running on assumptions that the class has just broken.
 */
#include "agent/probes/span/discard.h"

#include "agent/probes/natives.h"
#include "agent/probes/span/class_hook.h"
#include "agent/probes/span/live_class.h"
#include "agent/probes/span/loaded.h"
#include "agent/probes/span/metaspace.h"
#include "common/protocol/code_keeping.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LEAST_METHODS = 64,
    MOST_METHODS = 16384,
    METASPACE_PER_METHOD = 1024, /* to define it, and then to redefine it */
    NMETHOD_IN_USE = 0,          /* code/nmethod.hpp */
};

static void JNICALL never_called(JNIEnv *jni, jclass class)
{
    (void)jni, (void)class;
}

/* A local reference to a linked class with at least `count` methods, or NULL. */
static jclass class_with_methods(JNIEnv *jni, size_t count)
{
    uint32_t size = LEAST_METHODS;
    while (size < count && size < MOST_METHODS)
        size *= 4;
    char name[sizeof DISCARD_CLASS_PREFIX "4294967295"];
    (void)snprintf(name, sizeof name, DISCARD_CLASS_PREFIX "%u", size);
    struct native_method *methods = calloc(size, sizeof *methods);
    char(*names)[sizeof "$4294967295"] = calloc(size, sizeof *names);
    struct error err;
    bool ok = methods && names && count <= size &&
              metaspace_check(jni, (uint64_t)size * METASPACE_PER_METHOD, &err) == 0;
    for (uint32_t i = 0; ok && i < size; i++) {
        (void)snprintf(names[i], sizeof names[i], "$%u", i);
        methods[i] = (struct native_method){ names[i], "()V", (void *)never_called };
    }
    ok = ok && probe_define_natives(jni, name, methods, size);
    free(names);
    free(methods);
    jclass class = ok ? (*jni)->FindClass(jni, name) : NULL;
    return probe_threw(jni) ? NULL : class;
}

struct job {
    struct klass klass;
    struct field code, lock_count, state;
    const nmethod_list *nmethods;
    address_list locked;
    void (*step)(struct job *);
    bool has_run;
};

static jint JNICALL on_first_root(jvmtiHeapReferenceKind kind, const jvmtiHeapReferenceInfo *info,
                                  jlong class_tag, jlong referrer_class_tag, jlong size,
                                  jlong *tag,          /* NOLINT(readability-non-const-parameter) */
                                  jlong *referrer_tag, /* NOLINT(readability-non-const-parameter) */
                                  jint length, void *context)
{
    (void)kind, (void)info, (void)class_tag, (void)referrer_class_tag, (void)size, (void)tag;
    (void)referrer_tag, (void)length;
    struct job *job = context;
    if (!job->has_run)
        job->step(job);
    job->has_run = true;
    return JVMTI_VISIT_ABORT;
}

/*
 * At a safepoint, neither code nor methods can be freed. A walk of the heap calls back at one, and
 * if it is ended at the first root, it touches no object (VM_HeapWalkOperation::doit in
 * prims/jvmtiTagMap.cpp).
 */
static bool at_safepoint(struct job *job, void (*step)(struct job *))
{
    static jvmtiEnv *jvmti;
    const jvmtiCapabilities wanted = { .can_tag_objects = 1 };
    const jvmtiHeapCallbacks callbacks = { .heap_reference_callback = on_first_root };
    struct error err;
    job->step = step;
    job->has_run = false;
    if (probe_environment(&jvmti, &wanted, NULL, "stop the JVM", &err) == 0)
        (*jvmti)->FollowReferences(jvmti, 0, NULL, NULL, &callbacks, job);
    return job->has_run;
}

static void set_code(const struct job *job, size_t index, uintptr_t nmethod)
{
    uintptr_t method = klass_method(&job->klass.layout, job->klass.address, (uint32_t)index);
    if (method)
        *(_Atomic uintptr_t *)(method + job->code.offset) = nmethod;
}

/* As nmethodLocker does in code/nmethod.cpp. The sweeper frees no nmethod that is locked. */
static void add_to_lock(const struct job *job, uintptr_t nmethod, int32_t change)
{
    atomic_fetch_add((_Atomic int32_t *)(nmethod + job->lock_count.offset), change);
}

static void point_at_nmethods(struct job *job)
{
    const struct klass_layout *layout = &job->klass.layout;
    for (size_t i = 0; i < job->nmethods->count; i++) {
        struct nmethod nmethod = job->nmethods->items[i];
        if (!nmethod_is_alive(layout->vm, &layout->mem, nmethod))
            continue;
        add_to_lock(job, nmethod.address, 1);
        set_code(job, job->locked.count, nmethod.address);
        job->locked.items[job->locked.count++] = nmethod.address;
    }
}

static void point_at_nothing(struct job *job)
{
    for (size_t i = 0; i < job->locked.count; i++)
        set_code(job, i, 0);
}

/* Returns whether they have all been discarded. */
static bool unlock(const struct job *job)
{
    bool are_gone = true;
    for (size_t i = 0; i < job->locked.count; i++) {
        uintptr_t nmethod = job->locked.items[i];
        are_gone &= peek_field(&job->klass.layout.mem, nmethod, job->state) != NMETHOD_IN_USE;
        add_to_lock(job, nmethod, -1);
    }
    return are_gone;
}

/* The methods that a retransformation replaces are never read again. */
static bool run(struct job *job, jclass class)
{
    if (!at_safepoint(job, point_at_nmethods))
        return false;
    if (class_hook_retransform(&class, 1) == JVMTI_ERROR_NONE)
        return unlock(job);
    if (at_safepoint(job, point_at_nothing))
        unlock(job);
    return false;
}

bool discard_nmethods(JNIEnv *jni, const nmethod_list *nmethods)
{
    const struct vmstructs *vs = &host_jvm()->structs;
    struct job job = { .code = vmstructs_field(vs, "Method::_code"),
                       .lock_count = vmstructs_field(vs, "nmethod::_lock_count"),
                       .state = vmstructs_field(vs, "nmethod::_state"),
                       .nmethods = nmethods };
    if (job.code.width != sizeof(uintptr_t) || job.lock_count.width != sizeof(int32_t) ||
        !job.state.width)
        return false;
    jclass class = class_with_methods(jni, nmethods->count);
    if (!class)
        return false;
    job.klass = live_class_klass(jni, class);
    bool ok = klass_method_count(&job.klass.layout, job.klass.address) >= nmethods->count &&
              ARRAY_RESERVE(job.locked, nmethods->count) && run(&job, class);
    free(job.locked.items);
    (*jni)->DeleteLocalRef(jni, class);
    return ok;
}

bool discard_everything(JNIEnv *jni)
{
    jclass class = class_with_methods(jni, 1);
    bool ok = class && class_hook_retransform(&class, 1) == JVMTI_ERROR_NONE;
    (*jni)->DeleteLocalRef(jni, class);
    return ok;
}

bool discard_owns(jclass class)
{
    char name[PROBE_MAX_NAME];
    return loaded_name(class, name) &&
           strncmp(name, DISCARD_CLASS_PREFIX, strlen(DISCARD_CLASS_PREFIX)) == 0;
}
