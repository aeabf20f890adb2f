#include "agent/probes/span/history.h"

#include "agent/probes/span/live_class.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    UPDATES_COPY_SINCE = 20
};

struct patch {
    struct byte_writer file; /* empty for none */
    bool is_instrumented;
};

struct changed_class {
    char *name;
    jweak loader;          /* NULL for the boot loader */
    bool only_by_us;       /* no event has changed it but those of our own retransformations */
    uintptr_t copy_before; /* the JVM's copy when we came; usually 0 */

    /* The last redefinition that succeeded, and the last one, which the JVM may have refused. */
    struct patch patch, proposal;
    uintptr_t version_before_proposal;

    /* Of the last event. No agent changed the file if it came from the copy and stayed as it left.
     */
    uintptr_t input_copy;
    struct byte_reader output; /* only to compare: its bytes are gone */
    bool output_was_final;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static ARRAY_OF(struct changed_class) changed;

bool history_is_needed(void)
{
    return host_jvm()->java_version < UPDATES_COPY_SINCE;
}

static struct changed_class *find(JNIEnv *jni, jobject loader, const char *name)
{
    for (size_t i = 0; i < changed.count; i++) {
        struct changed_class *class = &changed.items[i];
        if (strcmp(class->name, name) == 0 && !loader == !class->loader &&
            (*jni)->IsSameObject(jni, class->loader, loader))
            return class;
    }
    return NULL;
}

static struct changed_class *find_loaded(JNIEnv *jni, jclass class, const char *name)
{
    jvmtiEnv *jvmti = host_jvm()->jvmti;
    jobject loader = NULL;
    if (!changed.count || (*jvmti)->GetClassLoader(jvmti, class, &loader) != JVMTI_ERROR_NONE)
        return NULL;
    struct changed_class *found = find(jni, loader, name);
    (*jni)->DeleteLocalRef(jni, loader);
    return found;
}

static void replace_patch(struct patch *patch, struct patch next)
{
    free(patch->file.bytes.items);
    *patch = next;
}

static void forget(JNIEnv *jni, struct changed_class *class)
{
    if (jni && class->loader)
        (*jni)->DeleteWeakGlobalRef(jni, class->loader);
    free(class->name);
    free(class->patch.file.bytes.items);
    free(class->proposal.file.bytes.items);
    *class = changed.items[--changed.count];
}

static void forget_unloaded(JNIEnv *jni)
{
    for (size_t i = changed.count; i-- > 0;) {
        jweak loader = changed.items[i].loader;
        if (loader && (*jni)->IsSameObject(jni, loader, NULL))
            forget(jni, &changed.items[i]);
    }
}

/* The JVM's view of the class. It calls Java code, so it is read before the lock is taken. */
struct jvm_view {
    uintptr_t copy, version;
};

static struct jvm_view view_of(JNIEnv *jni, jclass class)
{
    if (!class || !history_is_needed())
        return (struct jvm_view){ 0 };
    struct klass klass = live_class_klass(jni, class);
    return (struct jvm_view){ klass_cached_file(&klass.layout, klass.address),
                              klass_version(&klass.layout, klass.address) };
}

static void propose(struct changed_class *class, const struct class_load *load, uintptr_t version)
{
    struct patch proposal = { { .budget = SIZE_MAX }, load->is_instrumented };
    bytes_put(&proposal.file, load->input.at, load->input.left);
    replace_patch(&class->proposal, proposal);
    class->version_before_proposal = version;
}

static bool exists(const struct patch *patch)
{
    return patch->file.bytes.count > 0 || patch->file.full;
}

/* The JVM redefines a class for one thread at a time, so the last event's outcome is known. */
static void settle_proposal(struct changed_class *class, uintptr_t version)
{
    if (exists(&class->proposal) && version != class->version_before_proposal) {
        replace_patch(&class->patch, class->proposal);
        class->proposal = (struct patch){ 0 };
    }
    replace_patch(&class->proposal, (struct patch){ 0 });
}

void history_begin(JNIEnv *jni, const struct class_load *load, struct byte_writer *patch)
{
    *patch = (struct byte_writer){ .budget = SIZE_MAX };
    if (!load->class || !history_is_needed())
        return;
    struct jvm_view view = view_of(jni, load->class);
    pthread_mutex_lock(&lock);
    struct changed_class *class = find(jni, load->loader, load->name);
    if (class) {
        settle_proposal(class, view.version);
        class->input_copy = cached_file_holds(view.copy, load->input.at) ? view.copy : 0;
        /* Where another agent instruments the stale copy, its work cannot be moved to the patch. */
        if (load->reason == LOAD_RETRANSFORM &&
            (!class->input_copy || class->patch.is_instrumented))
            replace_patch(&class->patch, (struct patch){ 0 });
        if (load->reason == LOAD_REDEFINE) {
            propose(class, load, view.version);
        } else {
            bytes_put(patch, class->patch.file.bytes.items, class->patch.file.bytes.count);
            patch->full |= class->patch.file.full;
        }
    }
    pthread_mutex_unlock(&lock);
}

static struct changed_class *add(JNIEnv *jni, const struct class_load *load, struct jvm_view view)
{
    if (changed.count == changed.capacity)
        forget_unloaded(jni);
    if (!ARRAY_PUSH(changed,
                    (struct changed_class){ .only_by_us = true, .copy_before = view.copy }))
        return NULL;
    struct changed_class *class = &changed.items[changed.count - 1];
    class->name = strdup(load->name);
    class->loader = load->loader ? (*jni)->NewWeakGlobalRef(jni, load->loader) : NULL;
    if (probe_threw(jni) || !class->name) {
        forget(jni, class);
        return NULL;
    }
    if (load->reason == LOAD_REDEFINE)
        propose(class, load, view.version);
    return class;
}

bool history_add(JNIEnv *jni, const struct class_load *load)
{
    struct jvm_view view = view_of(jni, load->class);
    pthread_mutex_lock(&lock);
    struct changed_class *class = find(jni, load->loader, load->name);
    if (class || (class = add(jni, load, view)))
        class->only_by_us &= load->reason == LOAD_BY_US;
    pthread_mutex_unlock(&lock);
    return class != NULL;
}

void history_note_output(JNIEnv *jni, const struct class_load *load, struct byte_reader output)
{
    pthread_mutex_lock(&lock);
    struct changed_class *class = load->class ? find(jni, load->loader, load->name) : NULL;
    if (class) {
        class->output = output;
        class->output_was_final = false;
    }
    pthread_mutex_unlock(&lock);
}

void history_note_final(JNIEnv *jni, jobject loader, const char *name, struct byte_reader final)
{
    pthread_mutex_lock(&lock);
    struct changed_class *class = find(jni, loader, name);
    if (class)
        class->output_was_final = final.at == class->output.at && final.left == class->output.left;
    pthread_mutex_unlock(&lock);
}

bool history_has(JNIEnv *jni, jclass class, const char *name)
{
    pthread_mutex_lock(&lock);
    bool found = find_loaded(jni, class, name) != NULL;
    pthread_mutex_unlock(&lock);
    return found;
}

void history_retract(JNIEnv *jni, jclass class, const char *name)
{
    pthread_mutex_lock(&lock);
    struct changed_class *found = find_loaded(jni, class, name);
    if (found && found->only_by_us)
        forget(jni, found);
    pthread_mutex_unlock(&lock);
}

/*
 * The copy is never freed. Another agent's redefinition may have begun before the swap, and then
 * holds the copy, unknown to us. If it succeeds, the class gets the copy back; if it is refused,
 * the JVM frees the copy (VM_RedefineClasses::doit_prologue in prims/jvmtiRedefineClasses.cpp).
 */
void history_drop_copy(JNIEnv *jni, jclass class, const char *name)
{
    struct klass klass = live_class_klass(jni, class);
    pthread_mutex_lock(&lock);
    struct changed_class *found = find_loaded(jni, class, name);
    if (klass.address && found && found->input_copy && found->input_copy != found->copy_before &&
        found->output_was_final &&
        klass_swap_cached_file(&klass.layout, klass.address, found->input_copy, found->copy_before))
        found->input_copy = 0;
    pthread_mutex_unlock(&lock);
}

void history_clear(JNIEnv *jni)
{
    pthread_mutex_lock(&lock);
    while (changed.count > 0)
        forget(jni, &changed.items[changed.count - 1]);
    pthread_mutex_unlock(&lock);
}
