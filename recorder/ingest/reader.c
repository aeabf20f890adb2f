#include "recorder/ingest/reader.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void use_profile(struct probe_reader *r, struct profile *p)
{
    r->profile = p;
    r->alloc = profile_recorded_track(p, EVENT_ALLOC, "alloc", "jvmti", r->alloc_interval);
    r->live = profile_recorded_track(p, EVENT_LIVE, "live", "jvmti",
                                     r->wants_live ? r->alloc_interval : 0);
    r->lock = profile_recorded_track(p, EVENT_LOCK, "lock", "jvmti", r->lock_interval);
    if (r->live_slots)
        memset(r->live_slots, 0, LIVE_SLOTS * sizeof *r->live_slots);
    for (size_t i = 0; i < SPAN_MAX_METHODS; i++)
        r->methods[i].index = 0;
    r->stackless_unmounts = r->last_sizes.count = 0;
    kept_spans_rotate(&r->kept, p);
}

struct probe_reader *probe_reader_new(const struct settings *config, struct join *join,
                                      struct profile *profile)
{
    struct probe_reader *r = calloc(1, sizeof *r);
    if (!r)
        return NULL;
    r->join = join;
    r->alloc_interval = config->intervals[EVENT_ALLOC];
    r->lock_interval = config->intervals[EVENT_LOCK];
    r->wants_live = config->intervals[EVENT_LIVE];
    if (r->wants_live && !(r->live_slots = calloc(LIVE_SLOTS, sizeof *r->live_slots))) {
        free(r);
        return NULL;
    }
    use_profile(r, profile);
    return r;
}

void probe_reader_free(struct probe_reader *r)
{
    if (!r)
        return;
    for (size_t i = 0; i < SPAN_MAX_METHODS; i++)
        free(r->methods[i].name);
    kept_spans_release(&r->kept);
    free(r->last_sizes.items);
    free(r->live_slots);
    free(r);
}

static bool take_drops(struct probe_reader *r, const struct probe_record *record)
{
    const struct probe_drops *drops = record->body;
    if (record->size != sizeof *drops)
        return false;
    r->profile->spans->lost += drops->counts[DROP_SPAN];
    r->kept.unmounts_dropped += drops->counts[DROP_UNMOUNT];
    r->stackless_unmounts += drops->counts[DROP_UNMOUNT_STACK];
    if (r->alloc)
        r->alloc->accounting.lost[LOSS_AGENT_FULL] += drops->counts[DROP_ALLOC];
    if (r->lock)
        r->lock->accounting.lost[LOSS_AGENT_FULL] += drops->counts[DROP_LOCK];
    return true;
}

bool probe_reader_take(struct probe_reader *r, const struct probe_record *record)
{
    switch (record->type) {
    case PROBE_SPAN_METHOD:
        return take_span_method(r, record);
    case PROBE_SPAN_COUNTS:
        return take_span_counts(r, record);
    case PROBE_SPAN:
        return take_span(r, record);
    case PROBE_UNMOUNT:
    case PROBE_MOUNT:
    case PROBE_VIRTUAL_DONE:
        return take_virtual(r, record);
    case PROBE_ALLOC:
        return take_alloc(r, record);
    case PROBE_CENSUS:
        return take_census(r, record);
    case PROBE_LOCK:
        return take_lock(r, record);
    case PROBE_DROPS:
        return take_drops(r, record);
    default:
        return false;
    }
}

uint64_t probe_reader_samples(const struct probe_reader *r)
{
    return r->samples;
}

/* Once for each profile, since a warning cannot be taken back when its count has grown. */
static void warn_of_losses(const struct probe_reader *r)
{
    if (r->profile->spans->lost)
        profile_warn(r->profile,
                     "%" PRIu64 " timed calls were counted, but not kept for the split by cause: "
                     "the recorder fell behind; give it more CPU, or time fewer methods",
                     r->profile->spans->lost);
    if (r->kept.unmounts_dropped)
        profile_warn(r->profile,
                     "%" PRIu64 " moves of virtual threads were dropped, so some spans are charged "
                     "with their carriers' other work; time methods that return sooner",
                     r->kept.unmounts_dropped);
    if (r->stackless_unmounts)
        profile_warn(r->profile,
                     "%" PRIu64 " unmounts of virtual threads have their time but no stack, "
                     "because they came too fast; time fewer methods to get every stack",
                     r->stackless_unmounts);
}

void probe_reader_sync(struct probe_reader *r, bool last)
{
    if (last) {
        kept_spans_release(&r->kept); /* spans still open will never be kept */
        warn_of_losses(r);
    }
    kept_spans_prune(&r->kept);
}

void probe_reader_rotate(struct probe_reader *r, struct profile *next)
{
    warn_of_losses(r);
    use_profile(r, next);
}
