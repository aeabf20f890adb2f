#include "analysis/spikes.h"

#include "analysis/request_index.h"

enum {
    LEAST_NS = 100 * NS_PER_MS,
    TIMES_THRESHOLD = 4, /* a spike stands so far above the tail, or else holds most of it */
    BRIEF_PART = 3,      /* all of them together last under one part in so many of the recording */
};

struct tail_walk {
    const struct served_report *served;
    const struct profile *profile;
    enum served_source source;
    size_t next;
    const struct request *request;
    const struct request_split *split;
};

static bool next_in_tail(struct tail_walk *walk)
{
    for (; walk->source < SERVED_SOURCE_COUNT; walk->source++, walk->next = 0) {
        const struct served_set *set = &walk->profile->served[walk->source];
        while (walk->next < set->kept.count) {
            walk->request = &set->kept.items[walk->next];
            walk->split = &walk->served->splits[walk->source][walk->next++];
            if (walk->split->in_tail)
                return true;
        }
    }
    return false;
}

static bool overlap(struct window a, struct window b)
{
    return a.from <= b.to && b.from <= a.to;
}

static bool is_in_any(const struct spike *spikes, size_t count, struct window w)
{
    for (size_t i = 0; i < count; i++)
        if (overlap(spikes[i].when, w))
            return true;
    return false;
}

/* The spike of the longest request that is in none of the first `count`. */
static struct spike longest_outside(const struct spike *spikes, size_t count, struct tail_walk walk)
{
    struct spike spike = { 0 };
    while (next_in_tail(&walk)) {
        struct window when = request_window(walk.request);
        if (walk.request->duration <= spike.longest_ns || is_in_any(spikes, count, when))
            continue;
        spike = (struct spike){ when, 0, walk.request->duration, .endpoint = walk.split->name };
        for (enum cause cause = 0; cause < REQUEST_CAUSE_COUNT; cause++)
            if (walk.split->ns[cause] > spike.cause_ns) {
                spike.cause = cause;
                spike.cause_ns = walk.split->ns[cause];
            }
    }
    return spike;
}

static void count_requests(struct spike *spikes, size_t count, struct tail_walk walk)
{
    while (next_in_tail(&walk))
        for (size_t i = 0; i < count; i++)
            if (overlap(spikes[i].when, request_window(walk.request))) {
                spikes[i].count += max_u64(walk.request->weight, 1);
                break;
            }
}

size_t spikes_find(struct spike spikes[MAX_SPIKES], const struct served_report *served,
                   const struct profile *p, uint64_t recorded_ns)
{
    struct tail_walk walk = { .served = served, .profile = p };
    size_t count = 0;
    for (;; count++) {
        struct spike next = longest_outside(spikes, count, walk);
        if (next.longest_ns < (count ? spikes[0].longest_ns / 2 : LEAST_NS))
            break;
        if (count == MAX_SPIKES)
            return 0;
        spikes[count] = next;
    }
    count_requests(spikes, count, walk);
    uint64_t requests = 0;
    uint64_t ns = 0;
    for (size_t i = 0; i < count; i++) {
        requests += spikes[i].count;
        ns = end_of(ns, spikes[i].longest_ns);
    }
    bool stands_out = count && (spikes[0].longest_ns / TIMES_THRESHOLD >= served->threshold_ns ||
                                requests > served->gc.slow / 2);
    if (!stands_out || ns > recorded_ns / BRIEF_PART)
        return 0;
    qsort(spikes, count, sizeof *spikes, compare_u64);
    return count;
}
