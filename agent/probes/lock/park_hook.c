/*
 * Binding a native method anew leaves compiled code as it is, whereas the first retransformation
 * of a class can discard all of it. The JVM does not export its park function; it shows its address
 * in a NativeMethodBind event when Unsafe.registerNatives binds it over ours.
 */
#include "agent/probes/lock/park_hook.h"

#include <stdatomic.h>

static struct {
    jvmtiEnv *jvmti;
    jclass unsafe;
    jmethodID park;
    park_function *hook;
    park_function *_Atomic original;
} state;

/* Until the address is known, this returns at once, as park is always allowed to. */
void JNICALL park_hook_original(JNIEnv *jni, jobject unsafe, jboolean is_absolute, jlong time)
{
    park_function *original = state.original;
    if (original)
        original(jni, unsafe, is_absolute, time);
}

void JNICALL park_hook_on_bind(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jmethodID method,
                               void *address, void **new_address)
{
    (void)jvmti, (void)jni, (void)thread, (void)new_address;
    if (method == state.park && address != (void *)state.hook)
        state.original = (park_function *)address;
}

static bool bind_park(JNIEnv *jni, void *code)
{
    JNINativeMethod park = { "park", "(ZJ)V", code };
    return (*jni)->RegisterNatives(jni, state.unsafe, &park, 1) == JNI_OK && !probe_threw(jni);
}

/* If the event does not come, the JVM's function is back in place all the same. */
static bool learn_original(JNIEnv *jni, void *unused)
{
    (void)unused;
    jmethodID bind_all = (*jni)->GetStaticMethodID(jni, state.unsafe, "registerNatives", "()V");
    if (probe_threw(jni))
        return false;
    state.park = (*jni)->GetMethodID(jni, state.unsafe, "park", "(ZJ)V");
    if (probe_threw(jni) ||
        probe_set_event(state.jvmti, JVMTI_EVENT_NATIVE_METHOD_BIND, true) != JVMTI_ERROR_NONE)
        return false;
    if (bind_park(jni, (void *)state.hook))
        (*jni)->CallStaticVoidMethod(jni, state.unsafe, bind_all);
    probe_threw(jni);
    probe_set_event(state.jvmti, JVMTI_EVENT_NATIVE_METHOD_BIND, false);
    return state.original != NULL;
}

bool park_hook_install(jvmtiEnv *jvmti, JNIEnv *jni, park_function *hook)
{
    state.jvmti = jvmti;
    state.hook = hook;
    if (!state.unsafe)
        state.unsafe = probe_find_class(
            jni, probe_java_version() == 8 ? "sun/misc/Unsafe" : "jdk/internal/misc/Unsafe");
    return state.unsafe && (state.original || probe_as_boot_code(jni, learn_original, NULL)) &&
           probe_as_boot_code(jni, bind_park, (void *)hook);
}

void park_hook_remove(JNIEnv *jni)
{
    if (state.original && !probe_as_boot_code(jni, bind_park, (void *)state.original))
        agent_warn("Unsafe.park keeps passing through everytick, which now only hands it on");
}
