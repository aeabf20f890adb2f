/*
 * The sockets see a request from its arrival, so theirs count. A probe's endpoint counts beside
 * them when nothing shows that they saw it too, as with gRPC on a port of its own. Where one server
 * speaks both HTTP/1 and HTTP/2, and the sockets missed much of its traffic, the probes' count.
 */
#include "analysis/served_sources.h"

#include <stdlib.h>

enum {
    /* The two sources begin and end a little apart, so their counts may differ by this much, */
    COUNT_SLACK = 20,
    COUNT_SLACK_PART = 20, /* and a part in so many. */
};

static uint64_t requests_of(const struct served_set *set, const bool *counts, bool wanted)
{
    uint64_t count = 0;
    for (size_t i = 0; i < set->endpoints.count; i++)
        count += counts[i] == wanted ? set->endpoints.items[i].count : 0;
    for (size_t i = 0; i < set->open.count; i++)
        count += counts[set->open.items[i].endpoint] == wanted;
    return count;
}

/* Strikes out the endpoints of the requests that began on a thread that reads for the sockets. */
static void strike_by_reader(bool *counts, const struct request_index *index, const bool *reads)
{
    for (size_t i = 0; i < index->entries.count; i++) {
        const struct entry *entry = &index->entries.items[i];
        if (reads[entry->mark.thread])
            counts[entry->request->endpoint] = false;
    }
}

static bool strike_seen_twice(bool *counts, const struct request_index *index)
{
    const struct profile *p = index->evidence->profile;
    const struct served_set *sockets = &p->served[SERVED_SOCKET];
    const struct served_set *probes = &p->served[SERVED_PROBE];
    bool *reads = calloc(p->threads.count, sizeof *reads);
    if (!reads)
        return false;
    for (size_t i = 0; i < sockets->kept.count; i++)
        reads[sockets->kept.items[i].reader] = true;
    for (size_t i = 0; i < sockets->open.count; i++)
        reads[sockets->open.items[i].reader] = true;
    strike_by_reader(counts, index, reads);
    free(reads);
    for (size_t i = 0; i < probes->endpoints.count; i++)
        for (size_t j = 0; j < sockets->endpoints.count; j++)
            counts[i] &= probes->endpoints.items[i].name != sockets->endpoints.items[j].name;
    return true;
}

static void count_all(struct served_sources *sources, const struct served_set *sets,
                      enum served_source source, bool counts)
{
    for (size_t i = 0; i < sets[source].endpoints.count; i++)
        sources->counts[source][i] = counts;
}

bool served_sources_choose(struct served_sources *sources, const struct request_index *index)
{
    const struct served_set *sets = index->evidence->profile->served;
    *sources = (struct served_sources){ 0 };
    for (enum served_source source = 0; source < SERVED_SOURCE_COUNT; source++) {
        sources->counts[source] = calloc(sets[source].endpoints.count + 1, sizeof(bool));
        if (!sources->counts[source])
            return false;
        count_all(sources, sets, source, true);
    }
    if (!strike_seen_twice(sources->counts[SERVED_PROBE], index))
        return false;
    uint64_t by_socket = requests_of(&sets[SERVED_SOCKET], sources->counts[SERVED_SOCKET], true);
    uint64_t twice = requests_of(&sets[SERVED_PROBE], sources->counts[SERVED_PROBE], false);
    if (twice > by_socket + by_socket / 2 + COUNT_SLACK) {
        count_all(sources, sets, SERVED_SOCKET, false);
        count_all(sources, sets, SERVED_PROBE, true);
        by_socket = 0;
    } else if (twice > by_socket + by_socket / COUNT_SLACK_PART + COUNT_SLACK) {
        sources->uncounted = twice - by_socket;
    }
    uint64_t by_probe = requests_of(&sets[SERVED_PROBE], sources->counts[SERVED_PROBE], true);
    sources->main = by_probe > by_socket || (!by_socket && !sets[SERVED_SOCKET].recorded)
                        ? SERVED_PROBE
                        : SERVED_SOCKET;
    return true;
}

void served_sources_release(struct served_sources *sources)
{
    for (enum served_source source = 0; source < SERVED_SOURCE_COUNT; source++)
        free(sources->counts[source]);
}
