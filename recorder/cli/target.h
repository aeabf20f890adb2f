/* What a command line's PID stands for, and the agent that goes into it. */
#pragma once

#include "jvm/attach/jvms.h"

#include <limits.h>

/* A number, a main class or jar that one JVM runs, or "jps" for the only JVM. 0 or -errno. */
MUST_CHECK int target_find(const char *text, pid_t *out, struct error *err);
/* The same, opened. On success the caller must call process_close. */
MUST_CHECK int target_open(const char *text, struct process *out, struct error *err);
/* As jps shows it: a class without its package, or a file without its folder. */
const char *target_short_name(const char *main_class);
/* Finds libeverytick.so, beside this program or in ../lib. Returns 0 or -errno. */
MUST_CHECK int target_agent_library(char out[PATH_MAX], struct error *err);
/* By where its libjvm.so lies: only JDK 8 has a folder for the processor in lib/. */
bool target_is_jdk8(const struct process *jvm);
