/* Gives Java code native methods of ours to call. */
#pragma once

#include "agent/probes/support.h"
#include "jvm/bytecode/class_file.h"

/* Defines a class of native methods in the boot loader, unless it is there, and binds them. */
MUST_CHECK bool probe_define_natives(JNIEnv *jni, const char *name,
                                     const struct native_method *methods, uint32_t count);
/*
 * Returns action(jni, argument), called below frames of the boot loader. From anywhere else,
 * binding a native method in java.base makes JDK 15 and later print a warning on the program's
 * output (Method::register_native in oops/method.cpp). One thread at a time.
 */
MUST_CHECK bool probe_as_boot_code(JNIEnv *jni, bool (*action)(JNIEnv *, void *), void *argument);
