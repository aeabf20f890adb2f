/* Counts every timed call, and decides which ones the recorder gets. Its memory is fixed. */
#pragma once

#include "common/protocol/stream_probes.h"

/* Before each recording. False when memory is short. */
MUST_CHECK bool span_tally_open(void);
/* Gives the memory back. Late calls of span_tally_count stay harmless. */
void span_tally_close(void);

/* From one thread at a time, before the method's first call. A second time, it does nothing. */
void span_tally_name(uint32_t method, const char *name);
/* From any thread; never waits. Sends the call if it is kept, and sets its `shift`. */
void span_tally_count(struct probe_span *call);
/* Sends the counts, and adapts what is kept to the rate of calls. From one thread at a time. */
void span_tally_flush(uint64_t now);
/* Whether a flush has met a call of this method. */
bool span_tally_was_called(uint32_t method);
