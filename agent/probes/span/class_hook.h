/* JVMTI's ClassFileLoadHook: decides what file the JVM gets each time that it defines a class. */
#pragma once

#include "agent/probes/support.h"
#include "jvm/bytecode/bytes.h"

/* True when it wrote a new file, whose bytes the caller then frees. */
typedef bool class_rewriter(JNIEnv *jni, jobject loader, const char *name, struct byte_reader file,
                            struct byte_writer *out);
/* The class stays as it is. `reason` completes "it ...". */
typedef void class_refuser(const char *name, const char *reason);

/* Without `at_load`, a class is rewritten only when it is retransformed or redefined. */
MUST_CHECK int class_hook_start(class_rewriter *rewrite, class_refuser *refuse, bool at_load,
                                struct error *err);
/* RetransformClasses, which loses none of the classes' attributes. */
jvmtiError class_hook_retransform(const jclass *classes, size_t count);
/* Whether the calling thread is inside that call. */
bool class_hook_is_retransforming(void);
/* Until class_hook_stop, tells the history what the agents after us make of each file. */
void class_hook_watch_final_files(void);
void class_hook_stop(void);
