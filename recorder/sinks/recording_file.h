/* A profile on its way to one output. JFR goes a chunk at a time, other formats at the end. */
#pragma once

#include "converters/output.h"
#include "recorder/sinks/output_file.h"

/* A zeroed one holds nothing. */
struct recording_file {
    struct profile *profile;
    struct output_file *output;
    struct jfr_writer *writer;
    bool on_disk; /* something has been committed under the output's name */
    bool forgot;  /* `profile` lacks events that are on disk */
};

size_t recording_file_events(const struct recording_file *file);
/* Writes a JFR chunk. With `forget`, its events leave memory. */
MUST_CHECK int recording_file_chunk(struct recording_file *file, bool last, bool forget,
                                    struct error *err);
/* Writes the last chunk, or the whole report. */
MUST_CHECK int recording_file_finish(struct recording_file *file, const struct options *options,
                                     struct error *err);
/*
 * After a failure to write: saves the profile on any disk with room, and adds where to `err`.
 * `what` names it there, as in "The whole recording".
 */
void recording_file_rescue(struct recording_file *file, const char *what, struct error *err);
/* A descriptor from which all that has been recorded can be read as JFR, or -errno. */
MUST_CHECK int recording_file_snapshot(struct recording_file *file, struct error *err);
/* Frees the three parts, and zeroes it. */
void recording_file_close(struct recording_file *file);
