/* What can be learned about running JVMs without disturbing them. */
#pragma once

#include "jvm/layout/hsperfdata.h"
#include "native/process/process.h"

struct jvm_description {
    pid_t pid;
    uid_t uid;
    bool accessible;      /* false for another user's, which is known by its command line alone */
    char main_class[256]; /* "com.shop.Main", or a jar's or source file's path; "" when unknown */
    char command[1024];   /* the same with its arguments. Neither holds control characters */
};

/* Lists the JVMs in pid order. Returns 0 or -errno. On success the caller frees *out. */
MUST_CHECK int jvms_list(struct jvm_description **out, size_t *count, struct error *err);
void jvm_describe(const struct process *jvm, struct jvm_description *out);

struct jvm_traits {
    bool has_libjvm;
    bool is_jdk8;
    bool openj9, musl;
    bool has_agent;        /* our library is loaded */
    bool has_counters;     /* it publishes performance counters, so that `started` is known */
    bool started;          /* the VM is created */
    bool attach_disabled;  /* -XX:+DisableAttachMechanism */
    bool loading_disabled; /* -XX:-EnableDynamicAgentLoading, in a JVM that knows it */
};

/* Any process may be examined. Returns 0 or -errno. */
MUST_CHECK int jvm_read_traits(const struct process *process, struct jvm_traits *out);
/* 8, 11, 17, ...; 0 for a JVM that publishes no counters. */
uint32_t jvm_java_version(const struct process *jvm);
/* Whether the VM is created, by its threads' names. Not every JVM gives its threads names. */
bool jvm_has_last_thread(const struct process *jvm);
/* A copy of its performance counters, empty if it publishes none, for jvm_free_counters. */
struct hsperfdata jvm_read_counters(const struct process *jvm);
void jvm_free_counters(struct hsperfdata *counters);
