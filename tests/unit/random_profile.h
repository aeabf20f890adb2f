/* Seeded profiles that use every part of the model, and ways to compare them. */
#pragma once

#include "converters/output.h"

/* Adds about `events` events, and a second of time. Totals and threads change as well. */
void random_profile_grow(struct profile *p, uint64_t *seed, size_t events);
/* All that the model holds, as text that shows no id. The caller frees it. */
char *profile_dump(const struct profile *p);
/* The report's bytes. The caller frees them. `size` may be NULL. */
char *profile_report(struct profile *p, enum output_format format, const struct options *options,
                     size_t *size);
/* profile_load_fd on bytes in memory. */
int profile_from_bytes(const void *bytes, size_t size, struct profile **out, struct error *err);
