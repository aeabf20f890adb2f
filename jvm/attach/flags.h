/* How a JVM was started, from its command line, its variables and the files that those name. */
#pragma once

#include "native/process/process.h"

struct jvm_flag {
    enum {
        FLAG_ABSENT,
        FLAG_OFF, /* -XX:-NAME */
        FLAG_ON,  /* -XX:+NAME, or -XX:NAME=VALUE */
    } state;
    uint64_t number; /* the value, which may have a suffix as in "64m"; otherwise 0 */
};

/* The last mention of an -XX flag, which is the one that counts. -Xss is ThreadStackSize. */
struct jvm_flag jvm_flag(const struct process *jvm, const char *name);
/* A variable as it was when the JVM started, for the caller to free; or NULL. */
char *jvm_variable(const struct process *jvm, const char *name);
/*
 * Copies the main class and its arguments, or the whole command line of a launcher that is not
 * called java. Returns whether it is called java. Works for any user's process.
 */
bool jvm_command_line(pid_t pid, char *out, size_t size);
