/* Writing a profile in any format. */
#pragma once

#include "common/options/options.h"
#include "converters/jfr/writer.h"
#include "profile/profile.h"

#include <stdio.h>

/* Writes the report that `options` describes: its events, filters and naming. 0 or -errno. */
MUST_CHECK int output_write(struct profile *p, enum output_format format,
                            const struct options *options, FILE *out, struct error *err);
/* True, with a sentence for the user in `note`, when the format holds only the first event. */
bool output_leaves_out(struct profile *p, enum output_format format, const struct options *options,
                       struct error *note);

/*
 * Writes and flushes one finished chunk with all that `p` gained since the last. With `forget`,
 * the events written are dropped from `p`, so that a long recording does not fill memory. An event
 * must not change once it has been written; threads and totals may.
 */
MUST_CHECK int jfr_writer_chunk(struct jfr_writer *w, struct profile *p, bool last, bool forget,
                                struct error *err);
