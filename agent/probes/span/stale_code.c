#include "agent/probes/span/stale_code.h"

#include "agent/probes/span/callers.h"
#include "agent/probes/span/class_hook.h"
#include "agent/probes/span/discard.h"
#include "agent/probes/span/live_class.h"
#include "agent/probes/span/metaspace.h"

#include <stdlib.h>

static const char NO_MEMORY[] = "the agent ran out of memory";
static const char REFUSED[] = "the JVM did not discard the callers of a timed method alone";

struct search {
    const struct loaded_classes *all;
    struct klass_layout layout;
    address_list replaced; /* the methods of the classes, sorted */
    address_list callers;  /* from callers_find, sorted */
    nmethod_list nmethods;
    retransformed_list *own;
};

static int compare_addresses(const void *a, const void *b)
{
    uintptr_t left = *(const uintptr_t *)a, right = *(const uintptr_t *)b;
    return (left > right) - (left < right);
}

static void sort(address_list *list)
{
    if (list->count > 0)
        qsort(list->items, list->count, sizeof *list->items, compare_addresses);
}

static bool add_replaced(struct search *s, jclass class)
{
    struct klass klass = live_class_klass(s->all->jni, class);
    s->layout = klass.layout;
    uint32_t count = klass_method_count(&klass.layout, klass.address);
    for (uint32_t i = 0; i < count; i++) {
        if (!ARRAY_PUSH(s->replaced, klass_method(&klass.layout, klass.address, i)))
            return false;
    }
    return klass.address != 0;
}

static uintptr_t find(const struct search *s, struct nmethod nmethod, const address_list *list)
{
    return nmethod_find_metadata(s->layout.vm, &s->layout.mem, nmethod, list->items, list->count);
}

static uintptr_t find_caller(const struct search *s, struct nmethod nmethod)
{
    return nmethod.level == LEVEL_FULL_PROFILE ? 0 : find(s, nmethod, &s->callers);
}

static const char *discard_one_by_one(struct search *s)
{
    size_t count = 0;
    for (size_t i = 0; i < s->nmethods.count; i++) {
        struct nmethod nmethod = s->nmethods.items[i];
        if ((find(s, nmethod, &s->replaced) || find_caller(s, nmethod)) &&
            !nmethod_depends_on(s->layout.vm, &s->layout.mem, nmethod, s->replaced.items,
                                s->replaced.count))
            s->nmethods.items[count++] = nmethod;
    }
    s->nmethods.count = count;
    return count == 0 || discard_nmethods(s->all->jni, &s->nmethods) ? NULL : REFUSED;
}

/* The loaded class that has this method, if it can be retransformed. `klasses` are of s->all. */
static jclass modifiable_holder(const struct search *s, const address_list *klasses,
                                uintptr_t method)
{
    jvmtiEnv *jvmti = host_jvm()->jvmti;
    uintptr_t klass = method_klass(&s->layout, method);
    for (size_t i = 0; klass && i < klasses->count; i++) {
        if (klasses->items[i] != klass)
            continue;
        char name[PROBE_MAX_NAME];
        jclass class = s->all->items[i];
        jboolean is_modifiable = JNI_FALSE;
        (*jvmti)->IsModifiableClass(jvmti, class, &is_modifiable);
        return is_modifiable && loaded_name(class, name) ? class : NULL;
    }
    return NULL;
}

/* Adds a class whose retransformation, though it changes nothing, discards the nmethod. */
static const char *add_holder(struct search *s, const address_list *klasses, struct nmethod nmethod,
                              retransformed_list *holders)
{
    const struct vmstructs *vs = &host_jvm()->structs;
    jclass class = modifiable_holder(s, klasses, nmethod.method);
    for (size_t i = 0; !class && i < s->callers.count; i++) {
        if (nmethod_find_metadata(s->layout.vm, &s->layout.mem, nmethod, &s->callers.items[i], 1))
            class = modifiable_holder(s, klasses, s->callers.items[i]);
    }
    if (!class) {
        /* A lambda's class makes one call that matters. If that is a real one, nothing is stale. */
        bool is_harmless = !nmethod_is_alive(s->layout.vm, &s->layout.mem, nmethod) ||
                           nmethod_root_calls(s->layout.vm, &s->layout.mem, nmethod,
                                              vmstructs_field(vs, "PcDesc::_flags"));
        return is_harmless ? NULL
                           : "a timed method is so small that a lambda may have inlined it without "
                             "trace, and a lambda's code cannot be discarded alone";
    }
    for (size_t i = 0; i < holders->count; i++) {
        if (holders->items[i] == class)
            return NULL;
    }
    return ARRAY_PUSH(*holders, class) ? NULL : NO_MEMORY;
}

static bool list_klasses(const struct loaded_classes *all, address_list *klasses)
{
    for (jint i = (jint)klasses->count; i < all->count; i++) {
        if (!ARRAY_PUSH(*klasses, live_class_klass(all->jni, all->items[i]).address))
            return false;
    }
    return true;
}

static const char *retransform_holders(JNIEnv *jni, const retransformed_list *holders)
{
    struct error err;
    uint64_t bytes = 0;
    for (size_t i = 0; i < holders->count; i++) {
        struct klass klass = live_class_klass(jni, holders->items[i]);
        bytes += klass_redefinition_bytes(&klass.layout, klass.address);
    }
    if (metaspace_check(jni, 2 * bytes, &err) < 0)
        return "there is too little Metaspace to have only the callers of a timed method discarded";
    return class_hook_retransform(holders->items, holders->count) ? REFUSED : NULL;
}

static const char *discard_by_class(struct search *s)
{
    const char *failure = NULL;
    address_list klasses = { 0 };
    retransformed_list holders = { 0 };
    for (size_t i = 0; i < s->nmethods.count && !failure; i++) {
        struct nmethod nmethod = s->nmethods.items[i];
        if (find_caller(s, nmethod) && !find(s, nmethod, &s->replaced))
            failure = list_klasses(s->all, &klasses) ? add_holder(s, &klasses, nmethod, &holders)
                                                     : NO_MEMORY;
    }
    for (size_t i = 0; i < holders.count && !failure; i++)
        failure = ARRAY_PUSH(*s->own, holders.items[i]) ? NULL : NO_MEMORY;
    if (!failure && holders.count > 0)
        failure = retransform_holders(s->all->jni, &holders);
    free(holders.items);
    free(klasses.items);
    return failure;
}

static const char *search(struct search *s, const jclass *classes, size_t count, bool with_callers)
{
    if (with_callers && !callers_find(s->all, classes, count, &s->callers))
        return "the timed methods are small, and have too many callers to go through";
    sort(&s->callers);
    bool is_by_class = host_jvm()->java_version >= HOTSPOT_READS_METADATA_SINCE;
    if (is_by_class && s->callers.count == 0)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        if (!add_replaced(s, classes[i]))
            return NO_MEMORY;
    }
    sort(&s->replaced);
    if (!nmethods_list_doubtful(s->layout.vm, &s->layout.mem, &s->nmethods))
        return NO_MEMORY;
    return is_by_class ? discard_by_class(s) : discard_one_by_one(s);
}

const char *stale_code_discard(const struct loaded_classes *all, const jclass *classes,
                               size_t count, bool with_callers, retransformed_list *own)
{
    struct search s = { .all = all, .own = own };
    const char *failure = search(&s, classes, count, with_callers);
    free(s.nmethods.items);
    free(s.callers.items);
    free(s.replaced.items);
    return failure;
}
