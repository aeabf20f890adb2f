/*
 * The classes that a recording has changed, and what each would be without it.
 *
 * The first time that any agent changes a class, HotSpot caches the file as it was, and every later
 * retransformation starts from that copy. Before JDK 20, RedefineClasses leaves the copy as it is
 * (JDK-7124710). A copy that our rewriting caused would thus undo another agent's later patch. So
 * during a recording this module keeps such a patch, to use in place of the copy, and at the end it
 * takes the copy away.
 *
 * A class is known by its name and loader, since one that is being loaded has no jclass yet.
 * Any thread may call these.
 */
#pragma once

#include "agent/probes/support.h"
#include "jvm/bytecode/bytes.h"

enum load_reason {
    LOAD_FIRST,
    LOAD_BY_US,       /* our RetransformClasses */
    LOAD_RETRANSFORM, /* another agent's */
    LOAD_REDEFINE,    /* another agent's RedefineClasses */
};

/* One ClassFileLoadHook event. */
struct class_load {
    enum load_reason reason;
    jclass class; /* NULL for LOAD_FIRST */
    jobject loader;
    const char *name;
    struct byte_reader input;
    bool is_instrumented; /* LOAD_REDEFINE: an agent before us has changed what was asked for */
};

/* Whether this JVM keeps a stale copy. If not, the history only lists the changed classes. */
bool history_is_needed(void);

/*
 * Takes note of an event. If a patch is to stand in for its input, copies that to `patch`, whose
 * bytes the caller frees. patch->full then says that memory was short.
 */
void history_begin(JNIEnv *jni, const struct class_load *load, struct byte_writer *patch);
/* Before the JVM is given a changed file. If false, memory is short: leave the class unchanged. */
MUST_CHECK bool history_add(JNIEnv *jni, const struct class_load *load);
/* The file that leaves our hook, changed or not, and the one that leaves the last agent's. */
void history_note_output(JNIEnv *jni, const struct class_load *load, struct byte_reader output);
void history_note_final(JNIEnv *jni, jobject loader, const char *name, struct byte_reader final);

bool history_has(JNIEnv *jni, jclass class, const char *name);
/* Our retransformation of the class failed. Forgets it, if that was all that had happened to it. */
void history_retract(JNIEnv *jni, jclass class, const char *name);
/* After restoring a class. Takes away the JVM's copy, if no other agent needs it. */
void history_drop_copy(JNIEnv *jni, jclass class, const char *name);
/* Forgets every class. With no `jni`, their references are left to the JVM. */
void history_clear(JNIEnv *jni);
