/* --span: has the JVM load rewritten classes while a recording lasts, and the originals after. */
#include "agent/probes/span/calls.h"
#include "agent/probes/span/methods.h"
#include "agent/probes/span/tally.h"
#include "agent/runtime/host_jvm.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_UNLINKED = 200, /* the methods of such a class can only be seen by retransforming it */
    MOST_LOCAL_REFERENCES = 65536,
    KEEPS_COMPILED_CODE_SINCE = 23,
};

static struct {
    jvmtiEnv *jvmti;
    bool is_on;
    bool has_rewritten;
    jclass class_class;
    jmethodID for_name;
} spans;

typedef ARRAY_OF(jclass) class_list;

/* A loader that hides classes of java.lang would make the rewritten method throw. */
static bool sees_helper(JNIEnv *jni, jobject loader)
{
    if (!loader)
        return true;
    /* -Xcheck:jni counts the references of the thread that is retransforming, too. */
    (*jni)->EnsureLocalCapacity(jni, MOST_LOCAL_REFERENCES);
    probe_threw(jni);
    char name[] = SPAN_HELPER_CLASS;
    jstring text = (*jni)->NewStringUTF(jni, span_dotted(name));
    if (text)
        (*jni)->CallStaticObjectMethod(jni, spans.class_class, spans.for_name, text, JNI_FALSE,
                                       loader);
    return !probe_threw(jni);
}

static void JNICALL on_class_file(jvmtiEnv *jvmti, JNIEnv *jni, jclass redefined, jobject loader,
                                  const char *name, jobject domain, jint size,
                                  const unsigned char *data, jint *new_size,
                                  unsigned char **new_data)
{
    (void)redefined, (void)domain;
    char own_name[PROBE_MAX_NAME];
    if (!name) /* the loader did not say */
        name = class_file_name(data, (size_t)size, own_name, sizeof own_name) ? own_name : NULL;
    if (!name)
        return;
    bool is_candidate =
        span_methods_may_match(name) ||
        (span_methods_wants_auto() && span_may_have_entry_point(data, (size_t)size));
    struct byte_writer file;
    if (!is_candidate || !span_methods_rewrite(name, data, (size_t)size, &file))
        return;
    if (!sees_helper(jni, loader)) {
        span_methods_refuse(name, "has a class loader that hides java.lang.EverytickSpan");
    } else if ((*jvmti)->Allocate(jvmti, (jlong)file.bytes.count, new_data) != JVMTI_ERROR_NONE) {
        span_methods_refuse(name, "could not be rewritten for lack of memory");
    } else {
        memcpy(*new_data, file.bytes.items, file.bytes.count);
        *new_size = (jint)file.bytes.count;
    }
    free(file.bytes.items);
}

/* Without an agent from its start, a JVM has not noted which compiled code depends on a class. */
static void warn_of_discarded_code(void)
{
    if (!spans.has_rewritten && !host_jvm()->began_with_agent &&
        probe_java_version() < KEEPS_COMPILED_CODE_SINCE)
        agent_warn(
            "the first rewrite of a class, as by --span, makes this JVM discard all its compiled "
            "code, so it is slower than usual until the JIT has caught up; record again then. "
            "JDK 23 and later keep their code, as does a JVM started with -agentpath");
    spans.has_rewritten = true;
}

/* Each call stops the JVM once and is all or nothing, so a list that fails is tried in halves. */
static void retransform(jclass *classes, size_t count, bool restoring)
{
    jvmtiEnv *jvmti = spans.jvmti;
    jvmtiError code =
        count ? (*jvmti)->RetransformClasses(jvmti, (jint)count, classes) : JVMTI_ERROR_NONE;
    if (count && code == JVMTI_ERROR_NONE)
        warn_of_discarded_code();
    if (code == JVMTI_ERROR_NONE || code == JVMTI_ERROR_WRONG_PHASE)
        return;
    if (count > 1) {
        retransform(classes, count / 2, restoring);
        retransform(classes + count / 2, count - count / 2, restoring);
        return;
    }
    char name[PROBE_MAX_NAME];
    struct error err;
    if (!loaded_name(jvmti, classes[0], name))
        return;
    probe_error(jvmti, code, "be replaced in this JVM", &err);
    if (restoring)
        agent_warn("%s keeps its timing calls, which now do nothing: it %s", span_dotted(name),
                   err.message);
    else
        span_methods_refuse(name, err.message);
}

struct method_search {
    const char *class_name;
    bool found;
};

static void look_at_method(void *context, const char *name, const char *descriptor, uint32_t access)
{
    struct method_search *search = context;
    search->found |= span_methods_match(search->class_name, name, descriptor, access);
}

/* Adds the class to `chosen` if it has a method to time, or to `unlinked` if it might have. */
static bool sort_class(jclass class, const char *name, class_list *chosen, class_list *unlinked)
{
    struct method_search search = { .class_name = name };
    bool is_linked = loaded_each_method(spans.jvmti, class, look_at_method, &search);
    jboolean is_modifiable = JNI_FALSE;
    (*spans.jvmti)->IsModifiableClass(spans.jvmti, class, &is_modifiable);
    if (!is_modifiable || span_class_is_off_limits(name)) {
        if (search.found)
            span_methods_refuse(name, SPAN_OFF_LIMITS_REASON);
        return true;
    }
    if (!is_linked)
        return ARRAY_PUSH(*unlinked, class);
    return !search.found || ARRAY_PUSH(*chosen, class);
}

static int rewrite_lists(class_list *chosen, class_list *unlinked, struct error *err)
{
    if (chosen->count > SPAN_MAX_METHODS)
        return error_say(err, -E2BIG,
                         "--span matches %zu classes, and times %d methods at most; narrow the "
                         "pattern, as in 'com.shop.*.place'",
                         chosen->count, SPAN_MAX_METHODS);
    retransform(chosen->items, chosen->count, false);
    if (unlinked->count <= MAX_UNLINKED)
        retransform(unlinked->items, unlinked->count, false);
    else
        agent_warn("--span did not search %zu classes that were loaded but not yet used, to keep "
                   "the JVM's pause short; begin the pattern with a package",
                   unlinked->count);
    return 0;
}

/* The loaded classes that the table of entry points names: several loaders may have each. */
static bool find_entry_types(const struct loaded_classes *classes, class_list *types)
{
    for (jint i = 0; i < classes->count; i++) {
        char name[PROBE_MAX_NAME];
        if (!loaded_name(spans.jvmti, classes->items[i], name))
            continue;
        for (size_t e = 0; e < entry_point_count; e++) {
            if (strcmp(name, entry_points[e].class_name) == 0 &&
                !ARRAY_PUSH(*types, classes->items[i]))
                return false;
        }
    }
    return true;
}

static bool is_subtype(JNIEnv *jni, jclass class, const class_list *types)
{
    for (size_t i = 0; i < types->count; i++) {
        if ((*jni)->IsAssignableFrom(jni, class, types->items[i]))
            return true;
    }
    return false;
}

static int rewrite_loaded(JNIEnv *jni, struct error *err)
{
    struct loaded_classes classes;
    if (!loaded_list(&classes, spans.jvmti, jni))
        return error_say(err, -EIO, "cannot time methods: the JVM does not list its classes");
    class_list entry_types = { 0 };
    bool ok = !span_methods_wants_auto() || find_entry_types(&classes, &entry_types);
    class_list chosen = { 0 }, unlinked = { 0 };
    for (jint i = 0; i < classes.count && ok; i++) {
        jclass class = classes.items[i];
        char name[PROBE_MAX_NAME];
        if (loaded_name(spans.jvmti, class, name) &&
            (span_methods_may_match(name) || is_subtype(jni, class, &entry_types)))
            ok = sort_class(class, name, &chosen, &unlinked);
    }
    int rc = ok ? rewrite_lists(&chosen, &unlinked, err)
                : error_set(err, -ENOMEM, "cannot time methods");
    free(unlinked.items);
    free(chosen.items);
    free(entry_types.items);
    loaded_release(&classes);
    return rc;
}

static void restore(struct loaded_classes *classes)
{
    size_t count = 0;
    for (jint i = 0; i < classes->count; i++) {
        char name[PROBE_MAX_NAME];
        if (loaded_name(spans.jvmti, classes->items[i], name) && span_methods_was_rewritten(name))
            classes->items[count++] = classes->items[i];
    }
    retransform(classes->items, count, true);
}

static void flush(bool sync)
{
    (void)sync;
    if (!spans.is_on)
        return;
    uint64_t now = monotonic_ns();
    span_tally_flush(now);
    span_calls_flush(now);
    probe_send_drops();
}

static void finish(JNIEnv *jni, bool with_report)
{
    span_calls_stop();
    span_methods_freeze();
    probe_set_event(spans.jvmti, JVMTI_EVENT_CLASS_FILE_LOAD_HOOK, false);
    flush(true);
    spans.is_on = false;

    struct loaded_classes classes;
    bool is_listed = jni && loaded_list(&classes, spans.jvmti, jni);
    if (with_report)
        span_methods_report(is_listed ? &classes : NULL);
    if (is_listed && !flags_jvm_is_exiting())
        restore(&classes);
    if (is_listed)
        loaded_release(&classes);
    span_methods_close();
    span_tally_close();
}

static int prepare(JavaVM *vm, JNIEnv *jni, struct error *err)
{
    int rc = probe_environment(vm, jni, &spans.jvmti, err);
    if (rc < 0)
        return rc;
    jvmtiEnv *jvmti = spans.jvmti;
    const jvmtiCapabilities wanted = { .can_retransform_classes = 1 };
    const jvmtiEventCallbacks callbacks = { .ClassFileLoadHook = on_class_file };
    jvmtiError code = (*jvmti)->AddCapabilities(jvmti, &wanted);
    if (code == JVMTI_ERROR_NONE)
        code = (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks);
    if (code != JVMTI_ERROR_NONE)
        return probe_error(jvmti, code, "rewrite classes for --span", err);

    if (!spans.class_class && (spans.class_class = probe_find_class(jni, "java/lang/Class")))
        spans.for_name = (*jni)->GetStaticMethodID(
            jni, spans.class_class, "forName",
            "(Ljava/lang/String;ZLjava/lang/ClassLoader;)Ljava/lang/Class;");
    if (probe_threw(jni) || !spans.for_name)
        return error_say(err, -EIO, "cannot time methods: Class.forName was not found");
    return span_calls_start(jvmti, jni, err);
}

static int start(JavaVM *vm, JNIEnv *jni, const struct settings *config, struct error *err)
{
    if (config->span_count == 0)
        return 0;
    int rc = span_methods_open(config, err);
    if (rc == 0)
        rc = prepare(vm, jni, err);
    if (rc < 0) {
        span_methods_close();
        return rc;
    }
    spans.is_on = true;
    jvmtiError code = probe_set_event(spans.jvmti, JVMTI_EVENT_CLASS_FILE_LOAD_HOOK, true);
    rc = code == JVMTI_ERROR_NONE ? rewrite_loaded(jni, err)
                                  : probe_error(spans.jvmti, code, "watch classes load", err);
    if (rc < 0)
        finish(jni, false);
    return rc;
}

static void stop(JNIEnv *jni)
{
    if (spans.is_on)
        finish(jni, true);
}

const struct probe span_probe = { start, flush, stop, NULL };
