/* Another profiler's lock mode: binds Unsafe.park to a function that counts, and never unbinds. */
#include <jvmti.h>
#include <stdatomic.h>

typedef void JNICALL park_function(JNIEnv *, jobject, jboolean, jlong);

static park_function *original;
static jmethodID park;
static _Atomic jlong parks;

static void JNICALL count_park(JNIEnv *jni, jobject unsafe, jboolean is_absolute, jlong time)
{
    parks++;
    original(jni, unsafe, is_absolute, time);
}

static void JNICALL on_bind(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jmethodID method,
                            void *address, void **new_address)
{
    (void)jvmti, (void)jni, (void)thread, (void)new_address;
    if (method == park)
        original = (park_function *)address;
}

JNIEXPORT void JNICALL Java_ParkRival_bind(JNIEnv *jni, jclass rival, jclass unsafe);
JNIEXPORT void JNICALL Java_ParkRival_learn(JNIEnv *jni, jclass rival, jclass unsafe);
JNIEXPORT jlong JNICALL Java_ParkRival_parks(JNIEnv *jni, jclass rival);

void JNICALL Java_ParkRival_bind(JNIEnv *jni, jclass rival, jclass unsafe)
{
    (void)rival;
    (*jni)->RegisterNatives(jni, unsafe, &(JNINativeMethod){ "park", "(ZJ)V", (void *)count_park },
                            1);
}

/* Finds the JVM's own function, while no other thread parks, and leaves that bound. */
void JNICALL Java_ParkRival_learn(JNIEnv *jni, jclass rival, jclass unsafe)
{
    JavaVM *vm;
    jvmtiEnv *jvmti;
    const jvmtiCapabilities wanted = { .can_generate_native_method_bind_events = 1 };
    const jvmtiEventCallbacks callbacks = { .NativeMethodBind = on_bind };
    (*jni)->GetJavaVM(jni, &vm);
    (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_2);
    park = (*jni)->GetMethodID(jni, unsafe, "park", "(ZJ)V");
    Java_ParkRival_bind(jni, rival, unsafe);
    (*jvmti)->AddCapabilities(jvmti, &wanted);
    (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks);
    (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_NATIVE_METHOD_BIND, NULL);
    (*jni)->CallStaticVoidMethod(jni, unsafe,
                                 (*jni)->GetStaticMethodID(jni, unsafe, "registerNatives", "()V"));
    (*jvmti)->DisposeEnvironment(jvmti);
}

jlong JNICALL Java_ParkRival_parks(JNIEnv *jni, jclass rival)
{
    (void)jni, (void)rival;
    return atomic_exchange(&parks, 0);
}
