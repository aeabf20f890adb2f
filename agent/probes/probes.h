/* Runs the probes that a recording asks for. probe.h says on which threads, and when. */
#pragma once

#include "agent/probes/probe.h"

/* A probe whose kind is optional only warns if it cannot start. Even after an error, call stop. */
MUST_CHECK int probes_start(JNIEnv *jni, const struct settings *settings, struct error *err);
void probes_flush(bool was_asked);
void probes_census(JNIEnv *jni);
void probes_stop(JNIEnv *jni);
