/* AsyncGetCallTrace, HotSpot's own walker for signal handlers: share/prims/forte.cpp. */
#pragma once

#include "jvm/walk/walker.h"

#include <jni.h>

struct asgct_frame {
    jint bci;
    jmethodID method;
};

struct asgct_trace {
    JNIEnv *env;
    jint count; /* or minus an error's code */
    struct asgct_frame *frames;
};

typedef void asgct_function(struct asgct_trace *trace, jint depth, void *ucontext);

enum asgct_verdict {
    ASGCT_SAME,
    ASGCT_UNNAMED,   /* some of its methods have no ids to compare */
    ASGCT_CUT_SHORT, /* it stopped before the thread's root */
    ASGCT_MISPLACED, /* it reached the root, but misread the top of the stack in a known way */
    ASGCT_DIFFERENT,
};

/* Compares a trace that has frames with our whole walk of the same stack. */
SIGNAL_SAFE enum asgct_verdict asgct_compare(const struct walk *w, const struct asgct_trace *trace);
/* The Method of the trace's outermost frame, or 0. */
SIGNAL_SAFE uintptr_t asgct_last_method(const struct walk *w, const struct asgct_trace *trace);
/* It goes from a virtual thread's thawed frames to its carrier's, as if none were frozen. */
SIGNAL_SAFE bool asgct_may_skip_frozen(const struct walk *w, const struct asgct_trace *trace);
/* Adds the trace's frames to the walk's. */
SIGNAL_SAFE void asgct_append(struct walk *w, const struct asgct_trace *trace);
