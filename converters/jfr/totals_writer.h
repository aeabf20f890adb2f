/*
 * Writes a chunk's totals twice: as they are, for our reader, and added to those of the file's
 * earlier chunks, for programs that look only at the latest.
 */
#pragma once

#include "converters/jfr/pool_writer.h"

struct totals_writer;

/* NULL when memory is short. */
struct totals_writer *totals_writer_new(void);
/* Accepts NULL. */
void totals_writer_free(struct totals_writer *totals);

/*
 * Adds the next chunk to the sums, and forgets the threads that it does not list. `thread_keys`
 * names its threads across chunks. False when memory is short.
 */
MUST_CHECK bool totals_writer_add(struct totals_writer *totals, const struct profile *chunk,
                                  const uint64_t *thread_keys);
/* A profile with no threads and no events, whose totals and flags are the sums. */
const struct profile *totals_writer_sums(const struct totals_writer *totals);

/* These two append events at `now`, in ticks, for the chunk that was added last. */
void put_totals(struct buffer *b, struct pool_writer *pools, const struct totals_writer *totals,
                const struct profile *chunk, uint64_t now);
void put_thread_totals(struct buffer *b, struct pool_writer *pools,
                       const struct totals_writer *totals, const struct profile *chunk,
                       uint64_t now);
/* Only the chunk's own: sums of so many histograms would make up most of a long recording. */
void put_served_totals(struct buffer *b, struct pool_writer *pools, const struct profile *chunk,
                       uint64_t now);
