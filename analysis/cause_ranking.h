/* The ranking of causes, for a timed method's slow calls or for all threads. */
#pragma once

#include "analysis/wording.h"

/* CAUSE_GC has one of these for each kind of stop. */
struct ranked_cause {
    uint64_t ns;
    enum cause cause;
    enum stop_kind kind;
};

enum {
    RANKED_CAUSES = CAUSE_COUNT - 1 + STOP_KIND_COUNT - STOP_PAUSE
};

/* The cause by whose name it goes. */
static inline enum cause ranked_as(struct ranked_cause ranked)
{
    return ranked.kind && !stop_is_collectors(ranked.kind) ? CAUSE_SAFEPOINT : ranked.cause;
}

/* Most time first. `stops` divides the time of CAUSE_GC. */
void causes_rank(const struct blame causes[CAUSE_COUNT], const struct stop_times *stops,
                 struct ranked_cause order[RANKED_CAUSES]);
/* A finding for each cause that matters, most first, and one for the rest together. */
void say_causes(struct wording *w, const struct blame causes[CAUSE_COUNT],
                const struct stop_times *stops, uint64_t total_ns, enum basis basis);
