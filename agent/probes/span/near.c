#include "agent/probes/span/near.h"

#include "agent/probes/span/patterns.h"
#include "common/text/glob.h"
#include "common/text/suggest.h"
#include "jvm/bytecode/class_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SUGGESTIONS = 3,
    NEAR = 2,           /* edits */
    FAR = 6,            /* any greater distance counts as this */
    MAX_CLASSES = 2000, /* whose methods are looked at */
};

struct search {
    char class_part[PROBE_MAX_NAME];
    const char *method_part;
    const char *class_name; /* whose methods are being visited */
    uint32_t class_distance;
    struct near_match {
        uint32_t distance;
        char name[PROBE_MAX_NAME];
    } best[SUGGESTIONS];
};

static uint32_t distance(const char *pattern, const char *text)
{
    return glob_matches(pattern, strlen(pattern), text, GLOB_CLASSES)
               ? 0
               : (uint32_t)edit_distance(pattern, text, FAR);
}

static const char *simple_name(const char *name)
{
    const char *start = name + strlen(name);
    while (start > name && !strchr("./$", start[-1]))
        start--;
    return start;
}

/* A wrong or missing package is one mistake. */
static uint32_t class_distance(const char *pattern, const char *name)
{
    uint32_t whole = distance(pattern, name);
    if (strcmp(simple_name(pattern), "*") == 0)
        return whole;
    return (uint32_t)min_u64(whole, distance(simple_name(pattern), simple_name(name)) + 1);
}

static void consider(void *context, const char *method, const char *descriptor, uint32_t access)
{
    (void)descriptor;
    struct search *s = context;
    uint32_t method_distance = distance(s->method_part, method);
    /* Any method is worth naming only in the very class that was asked for. */
    bool is_named_class = s->class_distance == 0 && !strchr(s->class_part, '*');
    if (method[0] == '<' || (access & (ACC_ABSTRACT | ACC_NATIVE | ACC_SYNTHETIC)) ||
        (method_distance > NEAR && !is_named_class))
        return;
    struct near_match found = { .distance = s->class_distance + method_distance };
    int length = snprintf(found.name, sizeof found.name, "%s.%s", s->class_name, method);
    if (length < 0 || (size_t)length >= sizeof found.name)
        return;
    for (size_t i = 0; i < SUGGESTIONS; i++) {
        if (strcmp(s->best[i].name, found.name) == 0)
            return;
    }
    for (size_t i = 0; i < SUGGESTIONS && found.name[0]; i++) {
        if (!s->best[i].name[0] || found.distance < s->best[i].distance) {
            struct near_match displaced = s->best[i];
            s->best[i] = found;
            found = displaced;
        }
    }
}

/* A pattern means the class that declares a method, so an inherited one is a likely mistake. */
static void search_lineage(struct search *s, const struct loaded_classes *classes, jclass class)
{
    JNIEnv *jni = classes->jni;
    char name[PROBE_MAX_NAME];
    s->class_name = name;
    for (class = (*jni)->NewLocalRef(jni, class); class;) {
        if (loaded_name(class, name) && !span_class_is_off_limits(name)) {
            dotted_name(name);
            loaded_each_method(jni, class, consider, s);
        }
        jclass superclass = (*jni)->GetSuperclass(jni, class);
        (*jni)->DeleteLocalRef(jni, class);
        class = superclass;
        s->class_distance = (uint32_t)max_u64(s->class_distance, 1);
    }
    s->class_name = NULL;
}

void span_near_matches(const struct loaded_classes *classes, const char *pattern, struct text *out)
{
    struct search *s = calloc(1, sizeof *s);
    if (!s)
        return;
    s->method_part = strrchr(pattern, '.') + 1;
    memcpy(s->class_part, pattern, (size_t)(s->method_part - 1 - pattern));
    for (jint i = 0, searched = 0; i < classes->count && searched < MAX_CLASSES; i++) {
        char name[PROBE_MAX_NAME];
        if (!loaded_name(classes->items[i], name))
            continue;
        s->class_distance = class_distance(s->class_part, dotted_name(name));
        if (s->class_distance <= NEAR + 1) {
            search_lineage(s, classes, classes->items[i]);
            searched++;
        }
    }
    for (size_t i = 0; i < SUGGESTIONS && s->best[i].name[0]; i++) {
        if (s->best[i].distance <= s->best[0].distance + 1)
            text_add_item(out, ", ", "%s", s->best[i].name);
    }
    free(s);
}
