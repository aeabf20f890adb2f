/*
 * A pinned virtual thread waits on its carrier, whose stack shows neither the frame that pins nor
 * the socket. The agent finds both by sampling, and this adds them to the carrier's waits.
 */
#pragma once

#include "recorder/ingest/probe_record.h"
#include "recorder/ingest/wait_targets.h"

/* A zeroed one needs its first field. */
struct pins {
    struct wait_targets *targets;

    struct key_set holders;          /* hashes of a frame's method and line, with a reason */
    struct pinned_socket *sightings; /* a ring, in order of time */
    size_t sighting_count;           /* ever */
};

void pins_release(struct pins *pins);
/* Takes a PROBE_PINNED. False when it is malformed. */
bool pins_take(struct pins *pins, const struct probe_record *record);
/* If it is a pinned wait, marks the frames that are known to pin, and sets its peer if known. */
void pins_describe(struct pins *pins, struct event *wait);
