/* The records of the requests that --span auto follows: endpoints, kept and open requests, legs. */
#pragma once

#include "recorder/ingest/probe_record.h"
#include "recorder/ingest/unmounts.h"

/* A zeroed one needs its first three fields. */
struct request_records {
    struct open_chunk *chunk;
    struct thread_table *threads;
    struct unmount_log *unmounts;

    char *endpoints[REQUEST_MAX_ENDPOINTS];
    uint64_t paths;
    uint64_t drops[REQUEST_DROP_KINDS]; /* in this file */
};

/* Any of the records from PROBE_ENDPOINT to PROBE_REQUEST_DROPS. False for a malformed one. */
MUST_CHECK bool take_request_record(struct request_records *r, const struct probe_record *record);
/* Before a seal. Where a file ends, it warns of what was left out in all of that file. */
void request_records_seal(struct request_records *r, bool ends_file);
void request_records_release(struct request_records *r);
