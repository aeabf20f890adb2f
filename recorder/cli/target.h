/* What a command line's PID stands for, and the agent that goes into it. */
#pragma once

#include "common/options/options.h"
#include "jvm/attach/attach.h"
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
/* What a recording with these options takes of a JVM's limits. */
struct recording_needs target_needs(const struct options *options);
/* Gets our agent into the JVM, as attach_agent does. The agent's connection, or -errno. */
MUST_CHECK int target_attach(struct process *jvm, const struct options *options, struct error *err);
