/* Reads the files of the JDK's Flight Recorder and of async-profiler, a JFR chunk to a profile. */
#pragma once

#include "converters/jfr/values.h"
#include "profile/view.h"

struct other_reader;

/* See struct jfr_reading for `notes` and `window`. NULL when memory is short. */
struct other_reader *other_reader_new(struct profile *notes, const struct view *window);
/* Accepts NULL. */
void other_reader_free(struct other_reader *r);

/* Fills chunk->p, which is empty; for an outline, with no more than its times. */
void other_reader_read(struct other_reader *r, struct jfr_chunk *chunk, bool outline);
/* After the last chunk: warns of what was lost, corrected or left out. */
void other_reader_end(struct other_reader *r);
