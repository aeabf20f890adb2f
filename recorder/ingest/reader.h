/* The state behind recorder/ingest/probe.h. Each take_ function returns false for a malformed
 * record. */
#pragma once

#include "recorder/ingest/kept_spans.h"
#include "recorder/ingest/probe.h"

/* No record may claim a longer duration or a larger object, so that sums stay far from overflow. */
#define PROBE_MAX_AMOUNT (UINT64_C(1) << 56)

struct probe_reader {
    struct join *join;
    struct profile *profile;
    uint64_t alloc_interval, lock_interval;
    bool wants_live;
    uint64_t samples;

    struct track *alloc, *live, *lock; /* NULL where not asked for */
    uint32_t *live_slots;              /* an index into alloc->events, plus one */
    ARRAY_OF(double) last_sizes;       /* of each thread's latest sampled object */

    struct {
        char *name;
        int index; /* in the profile, plus one; 0 until the method's first call */
    } methods[SPAN_MAX_METHODS];
    struct kept_spans kept;
    uint64_t stackless_unmounts;
};

bool take_span_method(struct probe_reader *r, const struct probe_record *record);
bool take_span_counts(struct probe_reader *r, const struct probe_record *record);
bool take_span(struct probe_reader *r, const struct probe_record *record);
bool take_virtual(struct probe_reader *r, const struct probe_record *record);

bool take_alloc(struct probe_reader *r, const struct probe_record *record);
bool take_census(struct probe_reader *r, const struct probe_record *record);
bool take_lock(struct probe_reader *r, const struct probe_record *record);
