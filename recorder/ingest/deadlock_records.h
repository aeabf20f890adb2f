/* Decides when the agent should look for a deadlock, and takes what it finds. */
#pragma once

#include "recorder/ingest/probe_record.h"
#include "recorder/ingest/wall.h"

/* A zeroed one needs its first two fields. */
struct deadlock_records {
    struct thread_table *threads;
    struct wall_stretches *wall;

    uint64_t next_check;
    uint64_t suspects; /* a hash of the long waits for which the agent was last asked */
    bool found;        /* since then */
};

/*
 * True when wall samples show several threads that have each waited on a lock for a second, and
 * they are not the same waits as last time. Also true while a deadlock lasts, so that every chunk
 * has it. It is never true twice in two seconds.
 */
bool deadlock_is_suspected(struct deadlock_records *records, uint64_t now);
/* False when the record is malformed. */
bool take_deadlocked(struct deadlock_records *records, const struct probe_record *record);
