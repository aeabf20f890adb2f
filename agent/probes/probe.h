/*
 * A probe is a source of events that JVMTI or rewritten bytecode drives: spans, allocation, locks.
 * Each has a JVMTI environment of its own. Its callbacks may outlive a recording, so it frees
 * nothing that they use; the sending functions are safe at any time.
 */
#pragma once

#include "agent/sampling/own_stack.h"
#include "agent/transport/outbox.h"
#include "common/error.h"
#include "common/protocol/settings.h"

#include <jni.h>

struct probe {
    /* On an attached thread, before sampling starts. Does nothing and returns 0 when `config`
     * does not ask for it. `config` is good until stop returns. An error ends the recording. */
    int (*start)(JavaVM *vm, JNIEnv *jni, const struct settings *config, struct error *err);
    /* Optional. On a thread that is not attached, 20 to 50 times a second, between start and
     * stop. `sync` says that the recorder is about to write, and needs everything. */
    void (*flush)(bool sync);
    /* After every start that returned 0, also when the recorder has died or the JVM is exiting.
     * What it sends still arrives. `jni` is NULL when no thread could be attached. */
    void (*stop)(JNIEnv *jni);
    /* Optional. Sends a snapshot of what is live, and may take as long as a full collection does.
     * On an attached thread: for each dump, and once before stop unless the recorder has died. */
    void (*census)(JNIEnv *jni);
};

/* Ends in NULL. */
extern const struct probe *const agent_probes[];
