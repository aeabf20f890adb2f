/*
 * The times that HotSpot notes of its latest safepoint. They are in static variables that vmStructs
 * does not list, so the recorder looks them up in libjvm.so's symbol table.
 */
#pragma once

#include "common/memory.h"
#include "common/protocol/settings.h"
#include "common/protocol/stream.h"
#include "jvm/layout/vmstructs.h"

/* By enum safepoint_variable. A zeroed one has none. */
struct safepoint_variables {
    uintptr_t at[SAFEPOINT_VARIABLE_COUNT];
};

/* False unless the addresses are those of the running libjvm.so, and are enough to work with. */
bool safepoint_variables_locate(const struct vmstructs *vs, const uint64_t *file_addresses,
                                struct safepoint_variables *out);
/* Fills in `begin`, `reached`, `end` and `is_reached`. It only reads, and never waits. */
void safepoint_read_times(const struct safepoint_variables *v, struct stream_safepoint *out);
/* Then fills in `operation` or `methods`, if it can. */
void safepoint_read_operation(const struct safepoint_variables *v, const struct memory *mem,
                              struct stream_safepoint *out);
