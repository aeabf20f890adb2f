/* The frames and threads that mean "waiting for work". To teach it another pool, add a row. */
#pragma once

#include "common/base.h"

struct idle_rule {
    const char *owner; /* the class; any package may come before it, as in a shaded jar */
    const char *method;
    const char *kind;
    /* The method is a loop that also runs the work, so it is idle only while it calls the JDK. */
    bool runs_work;
};

/* NULL when no rule names this method. */
const struct idle_rule *idle_rule_find(const char *owner, const char *method);
/* Whether this names one of the JVM's own Java threads that run no Java code. */
bool is_jvm_service_thread(const char *name);
/* Whether a pool, a timer or an event loop calls its work from this method. */
bool runs_tasks(const char *owner, const char *method);
/* Whether this method is a loop that serves connections of its own, which no other thread reads. */
bool is_event_loop(const char *owner, const char *method);
