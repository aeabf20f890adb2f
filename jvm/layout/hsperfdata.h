/*
 * Reads HotSpot's performance counters, which jstat shows: in the JVM's own memory for the agent,
 * and in a copy of /tmp/hsperfdata_USER/PID for the recorder. The bytes are not trusted.
 */
#pragma once

#include "common/base.h"

struct hsperfdata {
    const char *bytes; /* aligned to 8; NULL when there are no counters */
    size_t size;
};

/* A string that the JVM may be rewriting. It ends at a NUL or after `size` bytes. */
struct perf_text {
    const volatile char *text;
    size_t size;
};

/* The counters of this process, given the address in PerfMemory::_prologue, which may be NULL. */
struct hsperfdata hsperfdata_in_memory(const void *prologue);
/* Where the counter's value is, or NULL. */
const volatile int64_t *hsperfdata_number(const struct hsperfdata *counters, const char *name);
/* Empty when there is no such counter. */
struct perf_text hsperfdata_text(const struct hsperfdata *counters, const char *name);
/* Copies as much as fits, with a NUL. Returns the length of the copy. */
size_t perf_text_copy(struct perf_text from, char *out, size_t size);
