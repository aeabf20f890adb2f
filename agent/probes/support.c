#include "agent/probes/support.h"

#include "agent/probes/span/virtual_threads.h"
#include "agent/runtime/host_jvm.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* They stop in reverse, so the collection that --live asks for falls in no span. */
const struct probe *const agent_probes[] = { &alloc_probe, &span_probe, &lock_probe, NULL };

static _Atomic uint64_t drops[DROP_KINDS];

static struct {
    bool (*action)(JNIEnv *, void *);
    void *argument;
    jmethodID method;
} boot_call;

int probe_environment(JavaVM *vm, JNIEnv *jni, jvmtiEnv **jvmti, struct error *err)
{
    if (!*jvmti && (*vm)->GetEnv(vm, (void **)jvmti, JVMTI_VERSION_1_2) != JNI_OK) {
        *jvmti = NULL;
        return error_say(err, -ENOTSUP, "this JVM gives no JVMTI environment");
    }
    virtual_threads_prepare(jni);
    return 0;
}

uint32_t probe_java_version(void)
{
    return host_jvm()->java_version;
}

jvmtiError probe_set_event(jvmtiEnv *jvmti, jvmtiEvent event, bool on)
{
    return (*jvmti)->SetEventNotificationMode(jvmti, on ? JVMTI_ENABLE : JVMTI_DISABLE, event,
                                              NULL);
}

int probe_error(jvmtiEnv *jvmti, jvmtiError code, const char *what, struct error *err)
{
    char *name = NULL;
    (*jvmti)->GetErrorName(jvmti, code, &name);
    error_say(err, -EIO, "cannot %s: %s", what, name ? name : "unknown JVMTI error");
    probe_release(jvmti, name);
    return -EIO;
}

int probe_excuse(bool is_optional, int rc, const struct error *err)
{
    if (is_optional)
        agent_warn("%s", err->message);
    return is_optional ? 0 : rc;
}

void probe_release(jvmtiEnv *jvmti, void *memory)
{
    if (memory)
        (*jvmti)->Deallocate(jvmti, memory);
}

bool probe_threw(JNIEnv *jni)
{
    if (!(*jni)->ExceptionCheck(jni))
        return false;
    (*jni)->ExceptionClear(jni);
    return true;
}

jclass probe_find_class(JNIEnv *jni, const char *name)
{
    jclass local = (*jni)->FindClass(jni, name);
    if (probe_threw(jni))
        return NULL;
    jclass global = (*jni)->NewGlobalRef(jni, local);
    (*jni)->DeleteLocalRef(jni, local);
    return global;
}

jfieldID probe_find_field(JNIEnv *jni, jclass class, const char *name, const char *descriptor)
{
    jfieldID field = class ? (*jni)->GetFieldID(jni, class, name, descriptor) : NULL;
    return probe_threw(jni) ? NULL : field;
}

/* Returns a local reference, or NULL. */
static jclass define_natives(JNIEnv *jni, const char *name, const struct native_method *methods,
                             uint32_t count)
{
    struct byte_writer file;
    jclass class = NULL;
    if (class_of_natives(name, methods, count, &file))
        class = (*jni)->DefineClass(jni, name, NULL, (const jbyte *)file.bytes.items,
                                    (jsize)file.bytes.count);
    free(file.bytes.items);
    if (probe_threw(jni)) /* it is there already */
        class = (*jni)->FindClass(jni, name);
    if (probe_threw(jni) || !class)
        return NULL;
    for (uint32_t i = 0; i < count; i++) {
        JNINativeMethod method = { (char *)methods[i].name, (char *)methods[i].descriptor,
                                   methods[i].code };
        (*jni)->RegisterNatives(jni, class, &method, 1);
        if (probe_threw(jni))
            return NULL;
    }
    /* Looking a method up initializes the class, which no application thread should wait for. */
    (*jni)->GetStaticMethodID(jni, class, methods[0].name, methods[0].descriptor);
    return probe_threw(jni) ? NULL : class;
}

bool probe_define_natives(JNIEnv *jni, const char *name, const struct native_method *methods,
                          uint32_t count)
{
    return define_natives(jni, name, methods, count) != NULL;
}

/* The JVM looks at the caller of the native method that binds, so this calls itself once. */
static jboolean JNICALL call_from_boot(JNIEnv *jni, jclass class, jboolean is_inner)
{
    if (is_inner)
        return boot_call.action && boot_call.action(jni, boot_call.argument);
    return (*jni)->CallStaticBooleanMethod(jni, class, boot_call.method, JNI_TRUE);
}

bool probe_as_boot_code(JNIEnv *jni, bool (*action)(JNIEnv *, void *), void *argument)
{
    static const struct native_method call = { "call", "(Z)Z", (void *)call_from_boot };
    static jclass class;
    if (!class) {
        jclass local = define_natives(jni, "everytick/Boot", &call, 1);
        if (!local)
            return false;
        boot_call.method = (*jni)->GetStaticMethodID(jni, local, call.name, call.descriptor);
        if (probe_threw(jni) || !(class = (*jni)->NewGlobalRef(jni, local)))
            return false;
    }
    boot_call.action = action;
    boot_call.argument = argument;
    bool done = (*jni)->CallStaticBooleanMethod(jni, class, boot_call.method, JNI_FALSE);
    boot_call.action = NULL;
    return !probe_threw(jni) && done;
}

bool probe_send_with_class(jvmtiEnv *jvmti, JNIEnv *jni, enum probe_type type, const void *head,
                           size_t size, jclass class)
{
    char *signature = NULL;
    if ((*jvmti)->GetClassSignature(jvmti, class, &signature, NULL) != JVMTI_ERROR_NONE)
        return false;
    char record[PROBE_MAX_NAME];
    size_t length = strnlen(signature, sizeof record - size);
    memcpy(record, head, size);
    memcpy(record + size, signature, length);
    probe_release(jvmti, signature);
    if (virtual_thread_current(jvmti, jni))
        return virtual_thread_send(jvmti, type, record, size + length);
    return agent_send_with_stack(type, record, size + length);
}

void probe_count_drop(enum probe_drop kind)
{
    atomic_fetch_add_explicit(&drops[kind], 1, memory_order_relaxed);
}

void probe_send_drops(void)
{
    struct probe_drops record;
    uint64_t any = 0;
    for (size_t kind = 0; kind < DROP_KINDS; kind++)
        any |= record.counts[kind] = atomic_exchange(&drops[kind], 0);
    if (!any || agent_send(PROBE_DROPS, &record, sizeof record))
        return;
    for (size_t kind = 0; kind < DROP_KINDS; kind++)
        atomic_fetch_add(&drops[kind], record.counts[kind]);
}
