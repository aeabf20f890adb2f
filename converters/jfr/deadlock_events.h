/* The waits of deadlocked threads, as JFR events and back. */
#pragma once

#include "converters/jfr/constants.h"
#include "converters/jfr/pool_writer.h"

/* Tick 0 is at the time `origin`. */
void put_deadlock_events(struct buffer *b, struct pool_writer *pools, const struct profile *p,
                         uint64_t origin);
void read_deadlock_event(struct jfr_chunk *chunk, struct constants *constants,
                         const struct record *e);
