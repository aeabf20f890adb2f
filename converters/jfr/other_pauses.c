#include "converters/jfr/other_pauses.h"

#include "converters/jfr/events.h"

struct reading {
    struct jfr_chunk *chunk;
    struct profile *p;
    bool has_phases;
    struct key_set collections; /* numbers their gcIds */
    ARRAY_OF(string_id) causes; /* by that number, less one */
};

/* Without jdk.GCPhasePause, all that is known of a collection's pauses is their sum. */
static void add_sum_of_pauses(const struct reading *r, const struct record *e, string_id cause)
{
    struct gc_pause pause = { .time = start_of(r->chunk, e),
                              .duration = timespan_of(r->chunk, e, F_sumOfPauses),
                              .cause = cause };
    if (!pause.duration)
        return;
    profile_add_pause(r->p, pause);
    if (timespan_of(r->chunk, e, F_duration) / 2 > pause.duration)
        profile_warn(r->p, "The pauses of a concurrent collection are shown as one, at its start. "
                           "Enable jdk.GCPhasePause to have each at its time.");
}

static void read_collection(void *context, const struct record *e)
{
    struct reading *r = context;
    string_id cause = string_of(r->chunk, e, F_cause);
    uint32_t number = key_set_add(&r->collections, number_of(e, F_gcId));
    r->p->out_of_memory |= !number || (number > r->causes.count && !ARRAY_PUSH(r->causes, cause));
    if (!r->has_phases)
        add_sum_of_pauses(r, e, cause);
}

static void read_pause(void *context, const struct record *e)
{
    struct reading *r = context;
    uint32_t number = key_set_find(&r->collections, number_of(e, F_gcId));
    string_id cause = number ? r->causes.items[number - 1] : 0;
    profile_add_pause(r->p,
                      (struct gc_pause){ .time = start_of(r->chunk, e),
                                         .duration = timespan_of(r->chunk, e, F_duration),
                                         .cause = cause ? cause : string_of(r->chunk, e, F_name) });
}

void other_pauses_read(struct jfr_chunk *chunk, const struct other_settings *settings)
{
    static const struct handler collections[] = { { "jdk.GarbageCollection", read_collection },
                                                  { 0 } };
    static const struct handler pauses[] = { { "jdk.GCPhasePause", read_pause }, { 0 } };
    struct reading r = { .chunk = chunk, .p = chunk->p, .has_phases = settings->phase_pauses };
    events_read(chunk, collections, &r);
    events_read(chunk, pauses, &r);
    key_set_release(&r.collections);
    free(r.causes.items);
}
