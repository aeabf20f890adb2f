/*
 * An agent that wraps every method outside the core of the JDK, and counts the calls.
 * Options: `dump` saves each result in the current folder; `spoil` makes it unverifiable.
 */
#include "jvm/bytecode/rewrite.h"

#include <jvmti.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool dump, spoil;
static _Atomic long wrapped, enters, exits, wrong_tokens;

static jlong JNICALL on_enter(JNIEnv *jni, jclass helper, jint site)
{
    (void)jni, (void)helper;
    enters++;
    return (jlong)site << 33;
}

static void JNICALL on_leave(JNIEnv *jni, jclass helper, jlong token, jint site)
{
    (void)jni, (void)helper;
    exits++;
    wrong_tokens += token != (jlong)site << 33;
}

static int choose(void *context, const struct class_method *method)
{
    (void)context;
    return (int)((uintptr_t)method->name.at % REWRITE_MAX_SITE);
}

static void report(void *context, const struct class_method *method, int site,
                   enum wrap_result result)
{
    (void)site;
    if (result == WRAP_DONE)
        wrapped++;
    else if (result != WRAP_ABSTRACT && result != WRAP_NATIVE && result != WRAP_CONSTRUCTOR)
        fprintf(stderr, "REFUSED %s.%.*s %s\n", (const char *)context, (int)method->name.left,
                method->name.at, wrap_result_text(result));
}

static void save(const char *name, const struct byte_writer *file)
{
    char path[512];
    snprintf(path, sizeof path, "%s.class", name);
    FILE *out = fopen(path, "wb");
    if (out) {
        fwrite(file->bytes.items, 1, file->bytes.count, out);
        fclose(out);
    }
}

static bool is_core(const char *name)
{
    static const char *const prefixes[] = { "java/", "jdk/internal/", "sun/reflect/", "sun/misc/",
                                            "sun/invoke/" };
    for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    }
    return false;
}

static void JNICALL on_class_file(jvmtiEnv *jvmti, JNIEnv *jni, jclass redefined, jobject loader,
                                  const char *name, jobject domain, jint size,
                                  const unsigned char *data, jint *new_size,
                                  unsigned char **new_data)
{
    (void)jni, (void)redefined, (void)loader, (void)domain;
    if (!name || is_core(name))
        return;
    struct byte_writer file;
    const struct rewrite_plan plan = { (void *)name, choose, report, WRAP_AS_SPAN };
    int rc = class_rewrite(data, (size_t)size, &plan, &file);
    if (rc < 0)
        fprintf(stderr, "REFUSED %s %s\n", name, strerror(-rc));
    if (rc <= 0)
        return;
    char *descriptor = memmem(file.bytes.items, file.bytes.count, "(JI)V", 5);
    if (spoil && descriptor && strncmp(name, "org/", 4) == 0)
        descriptor[1] = 'D';
    if (dump)
        save(name, &file);
    if ((*jvmti)->Allocate(jvmti, (jlong)file.bytes.count, new_data) == JVMTI_ERROR_NONE) {
        memcpy(*new_data, file.bytes.items, file.bytes.count);
        *new_size = (jint)file.bytes.count;
    }
    free(file.bytes.items);
}

static void JNICALL on_init(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
    (void)thread;
    static const struct native_method methods[] = {
        { SPAN_ENTER_NAME, SPAN_ENTER_DESCRIPTOR, (void *)on_enter },
        { SPAN_EXIT_NAME, SPAN_EXIT_DESCRIPTOR, (void *)on_leave },
    };
    struct byte_writer file;
    if (!class_of_natives(SPAN_HELPER_CLASS, methods, ARRAY_SIZE(methods), &file))
        abort();
    jclass helper = (*jni)->DefineClass(jni, SPAN_HELPER_CLASS, NULL,
                                        (const jbyte *)file.bytes.items, (jsize)file.bytes.count);
    free(file.bytes.items);
    (*jni)->RegisterNatives(jni, helper, (const JNINativeMethod *)methods, ARRAY_SIZE(methods));
    (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_CLASS_FILE_LOAD_HOOK, NULL);
}

static void JNICALL on_death(jvmtiEnv *jvmti, JNIEnv *jni)
{
    (void)jvmti, (void)jni;
    fprintf(stderr, "TOTALS wrapped=%ld enters=%ld exits=%ld wrong_tokens=%ld\n", wrapped, enters,
            exits, wrong_tokens);
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
    (void)reserved;
    dump = options && strcmp(options, "dump") == 0;
    spoil = options && strcmp(options, "spoil") == 0;
    jvmtiEnv *jvmti = NULL;
    if ((*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_2) != JNI_OK)
        return JNI_ERR;
    const jvmtiEventCallbacks callbacks = { .VMInit = on_init,
                                            .VMDeath = on_death,
                                            .ClassFileLoadHook = on_class_file };
    (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks);
    (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_VM_INIT, NULL);
    (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_VM_DEATH, NULL);
    return JNI_OK;
}
