/*
 * Names the peers and files that threads wait for.
 *
 *   10.0.0.5:5432, [::1]:80, /run/db.sock, @abstract   a server that the JVM connected to
 *   client 10.0.0.7 on port 8080, clients of /run/x    a connection that it accepted
 *
 * Each minute has room for so many different names. Waits for any more share one name, so their
 * time still counts.
 */
#pragma once

#include "common/protocol/wait_target.h"
#include "profile/id_table.h"
#include "recorder/ingest/stacks.h"

enum {
    MAX_SERVERS_NAMED = 1000,
    MAX_CLIENTS_NAMED = 100,
    MAX_FILES_NAMED = 1000
};

/* A zeroed one needs its first field. */
struct wait_targets {
    struct open_chunk *chunk;

    uint64_t minute;
    struct key_set servers, clients, files; /* hashes of this minute's names */
};

void wait_targets_release(struct wait_targets *targets);
/* The attributes, in the open chunk, of a wait at `time`. 0 if the target has no name. */
attributes_id wait_target_attributes(struct wait_targets *targets, const struct wait_target *target,
                                     uint64_t time);
/* The same for the target that follows a wall sample's frames, which may be any bytes. */
attributes_id wait_target_of_sample(struct wait_targets *targets, const void *bytes, size_t size,
                                    const struct taken_stack *taken);
