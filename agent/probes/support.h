/* What the probes share: JVMTI environments, native classes, and the count of dropped records. */
#pragma once

#include "agent/probes/probe.h"
#include "agent/runtime/flags.h"
#include "agent/sampling/sampling.h"
#include "common/protocol/stream_probes.h"
#include "jvm/bytecode/rewrite.h"

#include <jvmti.h>

extern const struct probe span_probe, alloc_probe, lock_probe;

/* Makes *jvmti on first use. It is never disposed of, since callbacks may still be running. */
MUST_CHECK int probe_environment(JavaVM *vm, JNIEnv *jni, jvmtiEnv **jvmti, struct error *err);
/* 8, 11, 17, ... */
uint32_t probe_java_version(void);
jvmtiError probe_set_event(jvmtiEnv *jvmti, jvmtiEvent event, bool on);
/* Says "cannot WHAT" with JVMTI's name for `code`. Returns -EIO. */
int probe_error(jvmtiEnv *jvmti, jvmtiError code, const char *what, struct error *err);
/* For an event that `all` chose, turns the failure `rc` into a warning. Returns what is left. */
int probe_excuse(bool is_optional, int rc, const struct error *err);
/* Accepts NULL. */
void probe_release(jvmtiEnv *jvmti, void *memory);

/* Clears an exception that our own call raised, and returns whether there was one. */
bool probe_threw(JNIEnv *jni);
/* A global reference that is kept for good, or NULL. */
jclass probe_find_class(JNIEnv *jni, const char *name);
/* NULL if there is none, also when `class` is NULL. */
jfieldID probe_find_field(JNIEnv *jni, jclass class, const char *name, const char *descriptor);

/* Defines a class of native methods in the boot loader, unless it is there, and binds them. */
MUST_CHECK bool probe_define_natives(JNIEnv *jni, const char *name,
                                     const struct native_method *methods, uint32_t count);
/*
 * Returns action(jni, argument), called below frames of the boot loader. From anywhere else,
 * binding a native method in java.base makes JDK 15 and later print a warning on the program's
 * output. One thread at a time.
 */
MUST_CHECK bool probe_as_boot_code(JNIEnv *jni, bool (*action)(JNIEnv *, void *), void *argument);

/* Sends `head` followed by the class's signature, with the stack. False when it was dropped. */
bool probe_send_with_class(jvmtiEnv *jvmti, JNIEnv *jni, enum probe_type type, const void *head,
                           size_t size, jclass class);
void probe_count_drop(enum probe_drop kind);
void probe_send_drops(void);
