/* The threads of a page, and their names. */
#include "converters/html/page.h"
#include "profile/text_clean.h"

#include <string.h>

enum {
    KERNEL_NAME_LENGTH = 15 /* TASK_COMM_LEN in Linux's include/linux/sched.h, less the NUL */
};

/*
 * JVMTI does not list these threads, so only the kernel names them. HotSpot's names are from
 * compiler/compileBroker.cpp, runtime/nonJavaThread.hpp and runtime/monitorDeflationThread.cpp.
 */
static const char *const LONG_JVM_NAMES[] = {
    "C1 CompilerThread",
    "C2 CompilerThread",
    "VM Periodic Task Thread",
    "Monitor Deflation Thread",
};

const char *html_thread_name(struct html_page *page, thread_id id)
{
    struct profile *p = page->profile;
    const struct thread *thread = thread_at(p, id);
    const char *name = text_of(p, thread->name);
    if (thread->java_id || strlen(profile_text(p, thread->name)) != KERNEL_NAME_LENGTH)
        return name;
    for (size_t i = 0; i < ARRAY_SIZE(LONG_JVM_NAMES); i++)
        if (strncmp(LONG_JVM_NAMES[i], name, KERNEL_NAME_LENGTH) == 0)
            return LONG_JVM_NAMES[i];
    return name;
}

json_t *html_describe_threads(struct html_page *page)
{
    struct profile *p = page->profile;
    struct payload *out = &page->payload;
    json_t *name = TEXTS_OF(out, i, p->threads.count, html_thread_name(page, i));
    json_t *tid = COLUMN_OF(out, COLUMN_AMOUNTS, 1, i, p->threads.count, thread_at(p, i)->tid);
    json_t *jvm = COLUMN_OF(out, COLUMN_IDS, 1, i, p->threads.count, thread_at(p, i)->jvm);
    return json_pack("{so so so}", "name", name, "tid", tid, "jvm", jvm);
}
