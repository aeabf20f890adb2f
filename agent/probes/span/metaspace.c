/*
 * Only the JVM's management beans give the present use of Metaspace: its performance counters are
 * as old as the last collection. The beans' classes need a little Metaspace themselves, so they
 * are loaded only in a JVM that has a limit, and whose counters do not rule them out.
 */
#include "agent/probes/span/metaspace.h"

#include "jvm/layout/hsperfdata.h"

#include <errno.h>
#include <string.h>

#define MB (1024.0 * 1024)

enum {
    /* Left for the program, and for the JVM's committing memory in chunks. */
    SPARE_BYTES = 512 * 1024,
    /* For the beans, in a JVM that has used neither them nor lambdas. */
    BEAN_BYTES = 512 * 1024,
};

/* CompressedClassSpaceSize defaults to 1 GB. MaxMetaspaceSize defaults to nearly SIZE_MAX. */
static const uint64_t NO_LIMIT = UINT64_C(1) << 30;

static struct pool {
    const char *name, *flag;
    uint32_t share; /* it takes at most one part in so many of what a redefinition allocates */
    jobject bean;
} pools[] = {
    { "Metaspace", "MaxMetaspaceSize", 1, NULL },
    { "Compressed Class Space", "CompressedClassSpaceSize", 4, NULL },
};

static jmethodID get_usage, get_max, get_committed;

static bool has_limit(void)
{
    const struct vmstructs *vs = &host_jvm()->structs;
    const uint64_t *all = vmstructs_flag_address(vs, pools[0].flag);
    const uint64_t *classes = vmstructs_flag_address(vs, pools[1].flag);
    return (all && *all < UINT64_MAX / 2) || (classes && *classes < NO_LIMIT);
}

static jobjectArray all_beans(JNIEnv *jni)
{
    jclass factory = (*jni)->FindClass(jni, "java/lang/management/ManagementFactory");
    if (probe_threw(jni))
        return NULL;
    jmethodID get =
        (*jni)->GetStaticMethodID(jni, factory, "getMemoryPoolMXBeans", "()Ljava/util/List;");
    jobject list = probe_threw(jni) ? NULL : (*jni)->CallStaticObjectMethod(jni, factory, get);
    if (probe_threw(jni))
        return NULL;
    return probe_call(jni, list,
                      probe_find_method(jni, "java/util/List", "toArray", "()[Ljava/lang/Object;"));
}

static void keep_if_wanted(JNIEnv *jni, jobject bean, jstring name)
{
    const char *text = name ? (*jni)->GetStringUTFChars(jni, name, NULL) : NULL;
    if (probe_threw(jni) || !text)
        return;
    for (size_t i = 0; i < ARRAY_SIZE(pools); i++) {
        if (strcmp(text, pools[i].name) == 0)
            pools[i].bean = (*jni)->NewGlobalRef(jni, bean);
    }
    (*jni)->ReleaseStringUTFChars(jni, name, text);
}

static void find_beans(JNIEnv *jni)
{
    static const char BEAN[] = "java/lang/management/MemoryPoolMXBean";
    static const char USAGE[] = "java/lang/management/MemoryUsage";
    jmethodID get_name = probe_find_method(jni, BEAN, "getName", "()Ljava/lang/String;");
    get_usage = probe_find_method(jni, BEAN, "getUsage", "()Ljava/lang/management/MemoryUsage;");
    get_max = probe_find_method(jni, USAGE, "getMax", "()J");
    get_committed = probe_find_method(jni, USAGE, "getCommitted", "()J");
    jobjectArray beans = get_max && get_committed ? all_beans(jni) : NULL;
    for (jsize i = beans ? (*jni)->GetArrayLength(jni, beans) : 0; i-- > 0;) {
        jobject bean = (*jni)->GetObjectArrayElement(jni, beans, i);
        keep_if_wanted(jni, bean, probe_call(jni, bean, get_name));
    }
}

static int refuse(const struct pool *pool, jlong needed, jlong max, jlong committed,
                  struct error *err)
{
    return error_say(err, -ENOSPC,
                     "needs about %.1f MB of %s, and the JVM has %.1f MB free of %.0f MB; name "
                     "fewer classes, or raise -XX:%s",
                     (double)needed / MB, pool->name, (double)(max - committed) / MB,
                     (double)max / MB, pool->flag);
}

/* The counter, from memory/metaspaceCounters.cpp, is what was committed at the last collection. */
static int check_room_for_beans(struct error *err)
{
    const struct vmstructs *vs = &host_jvm()->structs;
    const void *const *prologue = (void *)vmstructs_static(vs, "PerfMemory::_prologue");
    struct hsperfdata counters = hsperfdata_in_memory(prologue ? *prologue : NULL);
    const volatile int64_t *committed = hsperfdata_number(&counters, "sun.gc.metaspace.capacity");
    const uint64_t *max = vmstructs_flag_address(vs, pools[0].flag);
    if (committed && max && *max < (uint64_t)*committed + BEAN_BYTES + SPARE_BYTES)
        return refuse(&pools[0], BEAN_BYTES + SPARE_BYTES, (jlong)*max, *committed, err);
    return 0;
}

int metaspace_prepare(JNIEnv *jni, struct error *err)
{
    if (pools[0].bean || !has_limit())
        return 0;
    int rc = check_room_for_beans(err);
    if (rc < 0 || !local_frame_for_many(jni))
        return rc;
    find_beans(jni);
    (*jni)->PopLocalFrame(jni, NULL);
    if (!pools[0].bean)
        agent_warn("--span cannot tell how much Metaspace is free, and a JVM that runs out of it "
                   "may exit; add the module java.management to this JVM");
    return 0;
}

/* -1 when unknown. */
static jlong figure(JNIEnv *jni, jobject usage, jmethodID getter)
{
    jlong value = usage ? (*jni)->CallLongMethod(jni, usage, getter) : -1;
    return probe_threw(jni) ? -1 : value;
}

int metaspace_check(JNIEnv *jni, uint64_t bytes, struct error *err)
{
    for (const struct pool *pool = pools; pool < pools + ARRAY_SIZE(pools); pool++) {
        jobject usage = probe_call(jni, pool->bean, get_usage);
        if (pool->bean && !usage)
            return error_say(err, -ENOSPC,
                             "needs to know how much Metaspace is free, and the JVM's heap is too "
                             "full to tell; raise -Xmx");
        jlong max = figure(jni, usage, get_max), committed = figure(jni, usage, get_committed);
        (*jni)->DeleteLocalRef(jni, usage);
        jlong needed = (jlong)((bytes + SPARE_BYTES) / pool->share);
        if (max >= 0 && committed >= 0 && needed > max - committed)
            return refuse(pool, needed, max, committed, err);
    }
    return 0;
}
