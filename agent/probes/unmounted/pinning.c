/*
 * HotSpot cannot freeze a native frame, nor before JDK 24 (JEP 491) one that holds a monitor. JVMTI
 * tells which frames hold monitors only to an agent that was there from the start, so the bytecodes
 * are read instead.
 */
#include "agent/probes/unmounted/pinning.h"

#include "jvm/bytecode/monitors.h"

#include <classfile_constants.h>
#include <string.h>

enum {
    FRAMES_ASKED = 256,
    MONITORS_PIN_UNTIL = 23,
};

static bool is_initializer(jvmtiEnv *jvmti, jmethodID method)
{
    char *name = NULL;
    bool is = (*jvmti)->GetMethodName(jvmti, method, &name, NULL, NULL) == JVMTI_ERROR_NONE &&
              strcmp(name, "<clinit>") == 0;
    probe_release(name);
    return is;
}

static bool is_in_synchronized_block(jvmtiEnv *jvmti, const jvmtiFrameInfo *frame)
{
    jint size = 0;
    unsigned char *code = NULL;
    bool is = (*jvmti)->GetBytecodes(jvmti, frame->method, &size, &code) == JVMTI_ERROR_NONE &&
              code_holds_monitor((struct byte_reader){ .at = code, .left = (size_t)size },
                                 (uint32_t)frame->location);
    probe_release(code);
    return is;
}

static enum pin_reason reason_in(jvmtiEnv *jvmti, const jvmtiFrameInfo *frame)
{
    jint modifiers = 0;
    if ((*jvmti)->GetMethodModifiers(jvmti, frame->method, &modifiers) != JVMTI_ERROR_NONE)
        return PIN_UNKNOWN;
    if (modifiers & JVM_ACC_NATIVE)
        return PIN_NATIVE;
    if (host_jvm()->java_version <= MONITORS_PIN_UNTIL &&
        (modifiers & JVM_ACC_SYNCHRONIZED || is_in_synchronized_block(jvmti, frame)))
        return PIN_MONITOR;
    return is_initializer(jvmti, frame->method) ? PIN_INITIALIZER : PIN_UNKNOWN;
}

struct pin pin_find(jthread thread)
{
    jvmtiEnv *jvmti = host_jvm()->jvmti;
    static bool has_asked;
    if (!has_asked)
        (void)(*jvmti)->AddCapabilities(jvmti, &(jvmtiCapabilities){ .can_get_bytecodes = 1 });
    has_asked = true;

    jvmtiFrameInfo frames[FRAMES_ASKED];
    jint count = 0;
    if ((*jvmti)->GetStackTrace(jvmti, thread, 0, FRAMES_ASKED, frames, &count) != JVMTI_ERROR_NONE)
        count = 0;
    /* The first frame is the native method that parks. */
    for (jint i = 1; i < count; i++) {
        enum pin_reason reason = reason_in(jvmti, &frames[i]);
        if (reason != PIN_UNKNOWN)
            return (struct pin){ reason, frames[i] };
    }
    return (struct pin){ .reason = PIN_UNKNOWN };
}
