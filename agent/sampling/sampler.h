/* The sampler's thread: wall-clock samples, and the chores that come round with time. */
#pragma once

#include "agent/sampling/sampling.h"

struct sampler;

/*
 * Starts the thread, which waits for FLAG_PREPARED and ends at FLAG_STOP_WANTED. It calls
 * `flush_probes` with each round of chores, and for FLAG_FLUSH_WANTED. On success
 * the caller owns *out.
 */
MUST_CHECK int sampler_new(struct sampling *sampling, void (*flush_probes)(bool was_asked),
                           struct sampler **out, struct error *err);
/* Has it look at the flags at once. Accepts NULL, as do the next two. */
void sampler_wake(struct sampler *sampler);
/* After FLAG_STOP_WANTED: waits for the thread to end. */
void sampler_join(struct sampler *sampler);
void sampler_free(struct sampler *sampler);
