/* Writing a profile in any format. */
#pragma once

#include "common/options/options.h"
#include "profile/profile.h"

#include <stdio.h>

/* Writes the report that `options` describes: its events, filters and naming. 0 or -errno. */
MUST_CHECK int output_write(struct profile *p, enum output_format format,
                            const struct options *options, FILE *out, struct error *err);
/* True, with a sentence for the user in `note`, when the format holds only the first event. */
bool output_leaves_out(struct profile *p, enum output_format format, const struct options *options,
                       struct error *note);
