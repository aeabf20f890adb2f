/* A simulated JVM, whose records of every kind depend only on a seed. */
#pragma once

#include "tests/unit/ingest_rig.h"

struct simulation;

struct simulation *simulation_new(struct rig *rig, uint64_t seed);
void simulation_free(struct simulation *s);
/* Sends the next few records. Returns a time after all of theirs, and before any later ones'. */
uint64_t simulation_step(struct simulation *s);
/* Sends the last totals and census, as at the end of a recording. Returns the time of that end. */
uint64_t simulation_end(struct simulation *s);
