#include "agent/probes/mounts.h"

#include <string.h>

/* can_support_virtual_threads, which the headers of JDKs before 21 do not name. */
enum {
    VIRTUAL_THREADS_CAPABILITY_BIT = 44
};

static void release_event(jvmtiEnv *jvmti, jvmtiExtensionEventInfo *event)
{
    for (jint i = 0; i < event->param_count; i++)
        probe_release(jvmti, event->params[i].name);
    probe_release(jvmti, event->params);
    probe_release(jvmti, event->short_description);
    probe_release(jvmti, event->id);
}

static bool set_event(jvmtiEnv *jvmti, jint index, mount_callback *callback)
{
    jvmtiExtensionEvent untyped = (jvmtiExtensionEvent)(void *)callback;
    return (*jvmti)->SetExtensionEventCallback(jvmti, index, untyped) == JVMTI_ERROR_NONE &&
           probe_set_event(jvmti, (jvmtiEvent)index, callback != NULL) == JVMTI_ERROR_NONE;
}

static bool set_events(jvmtiEnv *jvmti, mount_callback *on_mount, mount_callback *on_unmount)
{
    jint count = 0;
    jvmtiExtensionEventInfo *events = NULL;
    if ((*jvmti)->GetExtensionEvents(jvmti, &count, &events) != JVMTI_ERROR_NONE)
        return false;
    int set = 0;
    for (jint i = 0; i < count; i++) {
        if (strcmp(events[i].id, "com.sun.hotspot.events.VirtualThreadMount") == 0)
            set += set_event(jvmti, events[i].extension_event_index, on_mount);
        else if (strcmp(events[i].id, "com.sun.hotspot.events.VirtualThreadUnmount") == 0)
            set += set_event(jvmti, events[i].extension_event_index, on_unmount);
        release_event(jvmti, &events[i]);
    }
    probe_release(jvmti, events);
    return set == 2;
}

bool mounts_watch(jvmtiEnv *jvmti, mount_callback *on_mount, mount_callback *on_unmount)
{
    jvmtiCapabilities wanted = { 0 };
    ((uint8_t *)&wanted)[VIRTUAL_THREADS_CAPABILITY_BIT / 8] =
        1 << VIRTUAL_THREADS_CAPABILITY_BIT % 8;
    if (probe_java_version(jvmti) < 21 ||
        (*jvmti)->AddCapabilities(jvmti, &wanted) != JVMTI_ERROR_NONE)
        return false;
    if (set_events(jvmti, on_mount, on_unmount))
        return true;
    mounts_unwatch(jvmti);
    return false;
}

void mounts_unwatch(jvmtiEnv *jvmti)
{
    set_events(jvmti, NULL, NULL);
}
