/*
 * The JDK tells of one safepoint in several events with the same safepointId, and each has its own
 * switch and threshold (hotspot/share/runtime/safepoint.cpp and vmThread.cpp).
 */
#include "converters/jfr/other_safepoints.h"

#include "converters/jfr/events.h"

struct draft {
    uint64_t begin, end;
    uint64_t reached;  /* 0 when no event says */
    uint64_t prepared; /* reached, and cleaned up after */
    string_id operation;
};

struct reading {
    struct jfr_chunk *chunk;
    struct key_set ids;
    ARRAY_OF(struct draft) drafts; /* by their number in `ids` */
    struct draft spare;            /* for when memory is short */
};

static uint64_t end_time(const struct reading *r, const struct record *e)
{
    uint64_t start = start_of(r->chunk, e);
    return start + min_u64(timespan_of(r->chunk, e, F_duration), UINT64_MAX - start);
}

/* Widens the event's safepoint to hold it. */
static struct draft *draft_of(struct reading *r, const struct record *e)
{
    uint32_t number = ARRAY_RESERVE(r->drafts, r->drafts.count + 1)
                          ? key_set_add(&r->ids, number_of(e, F_safepointId))
                          : 0;
    r->chunk->p->out_of_memory |= !number;
    if (number > r->drafts.count)
        r->drafts.items[r->drafts.count++] = (struct draft){ .begin = UINT64_MAX };
    struct draft *draft = number ? &r->drafts.items[number - 1] : &r->spare;
    draft->begin = min_u64(draft->begin, start_of(r->chunk, e));
    draft->end = max_u64(draft->end, end_time(r, e));
    return draft;
}

static void read_begin(void *context, const struct record *e)
{
    draft_of(context, e)->prepared = end_time(context, e);
}

static void read_synchronization(void *context, const struct record *e)
{
    draft_of(context, e)->reached = end_time(context, e);
}

static void read_end(void *context, const struct record *e)
{
    draft_of(context, e);
}

static void read_operation(void *context, const struct record *e)
{
    struct reading *r = context;
    if (!number_of(e, F_safepoint))
        return;
    struct draft *draft = draft_of(r, e);
    /* An operation ends after those that it nests. */
    if (end_time(r, e) == draft->end || !draft->operation)
        draft->operation = string_of(r->chunk, e, F_operation);
}

void other_safepoints_read(struct jfr_chunk *chunk)
{
    static const struct handler handlers[] = {
        { "jdk.SafepointBegin", read_begin },
        { "jdk.SafepointStateSynchronization", read_synchronization },
        { "jdk.SafepointEnd", read_end },
        { "jdk.ExecuteVMOperation", read_operation },
        { 0 },
    };
    struct reading r = { .chunk = chunk };
    events_read(chunk, handlers, &r);
    for (size_t i = 0; i < r.drafts.count; i++) {
        const struct draft *draft = &r.drafts.items[i];
        uint64_t reached = max_u64(draft->reached ? draft->reached : draft->prepared, draft->begin);
        struct safepoint safepoint = { .time = draft->begin,
                                       .duration = draft->end - draft->begin,
                                       .sync_ns = reached - draft->begin,
                                       .operation = draft->operation };
        profile_add_safepoint(chunk->p, safepoint, 0, UINT64_MAX);
    }
    key_set_release(&r.ids);
    free(r.drafts.items);
}
