/* Reads the events of served requests into chunk->p. Those of an unknown source are skipped. */
#pragma once

#include "converters/jfr/constants.h"

void read_served_totals(struct jfr_chunk *chunk, const struct record *e);
void read_served_endpoint(struct jfr_chunk *chunk, const struct record *e);
void read_served_request(struct jfr_chunk *chunk, struct constants *constants,
                         const struct record *e, bool open);
void read_served_leg(struct jfr_chunk *chunk, struct constants *constants, const struct record *e);
