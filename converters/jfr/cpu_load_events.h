/* The machine's load and a quota's throttles, as JFR events and back. */
#pragma once

#include "converters/jfr/values.h"

/* Tick 0 is at the time `origin`. */
void put_cpu_load_events(struct buffer *b, const struct profile *p, uint64_t origin);
void read_cpu_load_event(struct jfr_chunk *chunk, const struct record *e);
void read_throttle_event(struct jfr_chunk *chunk, const struct record *e);
