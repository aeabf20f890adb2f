/* How far a profile can be trusted, in the sentences that every report gives. */
#pragma once

#include "profile/profile.h"

/* Waits this long are what makes a request slow, so a low rate is no reason to miss one. */
#define LONG_WAIT_NS (10 * NS_PER_MS)

/* `sentence` is clean text, and lasts for the call only. `warning` marks one that needs heeding. */
typedef void note_sink(void *context, const char *sentence, bool warning);

/*
 * The engine, losses, incomplete stacks, failed walks and coarse inlining, and the track's total
 * against the CPU clock or the threads' exact totals.
 */
void accounting_describe(struct profile *p, const struct track *track, note_sink *sink,
                         void *context);
/* What concerns the whole profile: that it is partial, ran out of memory, and its warnings. */
void accounting_warnings(struct profile *p, note_sink *sink, void *context);

/* Totals of a whole track, before any filter. */
struct track_sums {
    uint64_t samples, weight;
    uint64_t lost;
    uint64_t unsampled_ns; /* cpu: the process's CPU time that no sample covers */
    uint64_t excess_ns;    /* cpu: by how much the samples exceed that time */
};

struct track_sums track_sums(const struct track *track);
