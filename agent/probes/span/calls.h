/* What a rewritten method calls, and how a span follows its virtual thread. */
#pragma once

#include "agent/probes/support.h"

/* Starts timing. No class may be rewritten before this has succeeded. */
MUST_CHECK int span_calls_start(JNIEnv *jni, struct error *err);
/* From here on, rewritten code that still runs counts for nothing. */
void span_calls_stop(void);
/* Renews the allowance of stacks for unmounts. */
void span_calls_flush(uint64_t now);

/*
 * Between these two, the calling virtual thread's unmounts are sent as if it were in a span. When
 * the second returns true, the caller owes the recorder a PROBE_VIRTUAL_DONE.
 */
void span_calls_hold(JNIEnv *jni);
bool span_calls_release(void);

/* The constant that this recording's rewritten code passes for a method. */
int span_site(uint32_t method, bool is_entry_point);
uint32_t span_site_method(int site);
/* Whether some virtual thread has unmounted inside a span in this recording. */
bool span_calls_any_unmounted(void);
/* A virtual thread has been handed to its scheduler again, by the thread of this tid. */
void span_calls_note_runnable(uint64_t virtual_thread, uint32_t waker);
