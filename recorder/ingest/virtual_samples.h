/* Makes the events of EVENT_UNMOUNTED. A chunk gets that track with its first one. */
#pragma once

#include "recorder/ingest/probe_record.h"
#include "recorder/ingest/unmounts.h"
#include "recorder/ingest/wait_targets.h"
#include "recorder/ingest/waits.h"

enum {
    RECENT_SAMPLES = 256
};

/* A zeroed one needs its first four fields. */
struct virtual_samples {
    struct thread_table *threads;
    struct wait_explainer *waits;
    struct wait_targets *targets;
    struct unmount_log *unmounts;

    struct thread_identity *identity; /* all virtual threads share it */
    uint32_t recent[RECENT_SAMPLES];  /* indexes of events, by a hash of what they say */
};

void virtual_samples_release(struct virtual_samples *v);
/* Takes a PROBE_UNMOUNTED. False when it is malformed. */
bool virtual_samples_take(struct virtual_samples *v, const struct probe_record *record);
