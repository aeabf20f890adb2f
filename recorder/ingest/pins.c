#include "recorder/ingest/pins.h"

#include "common/protocol/stream_virtual.h"
#include "profile/rules/pinning.h"

#include <string.h>

enum {
    MAX_HOLDERS = 4096,
    MAX_SIGHTINGS = 1024,
};

struct pinned_socket {
    uint64_t time;
    uint32_t carrier;
    struct wait_target target;
};

static const char *const MARKS[PIN_REASON_COUNT] = {
    [PIN_MONITOR] = PINNED_BY_MONITOR,
    [PIN_NATIVE] = PINNED_BY_NATIVE,
    [PIN_INITIALIZER] = PINNED_BY_INITIALIZER,
};

void pins_release(struct pins *pins)
{
    key_set_release(&pins->holders);
    free(pins->sightings);
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return hash_mix(hash, id_hash_bytes(text, strlen(text)));
}

/* The same in every chunk, and for every tier. */
static uint64_t place_hash(const struct profile *p, const struct frame *frame)
{
    return hash_text(hash_text(frame->line, profile_text(p, frame->owner)),
                     profile_text(p, frame->name));
}

bool pins_take(struct pins *pins, const struct probe_record *record)
{
    const struct probe_pinned *sent = record->body;
    struct open_chunk *chunk = pins->targets->chunk;
    if (record->size < sizeof *sent)
        return false;
    const struct frame *holder = stack_leaf(chunk->profile, record->stack);
    if (sent->reason && sent->reason < PIN_REASON_COUNT && frame_is_java(holder) &&
        pins->holders.table.count < MAX_HOLDERS)
        (void)key_set_add(&pins->holders, place_hash(chunk->profile, holder) + sent->reason);

    struct pinned_socket seen = { .time = time_from_agent(chunk, sent->time),
                                  .carrier = sent->carrier };
    memcpy(&seen.target, sent + 1, min_u64(record->size - sizeof *sent, sizeof seen.target));
    if (seen.target.kind && !pins->sightings)
        pins->sightings = calloc(MAX_SIGHTINGS, sizeof *pins->sightings);
    if (seen.target.kind && pins->sightings)
        pins->sightings[pins->sighting_count++ % MAX_SIGHTINGS] = seen;
    return true;
}

static const char *mark_for(const struct pins *pins, const struct profile *p, frame_id frame)
{
    uint64_t hash = place_hash(p, frame_at(p, frame));
    for (enum pin_reason reason = PIN_MONITOR; reason < PIN_REASON_COUNT; reason++)
        if (key_set_find(&pins->holders, hash + reason))
            return MARKS[reason];
    return NULL;
}

/* Marks the innermost frame that is known to pin. */
static stack_id with_mark(const struct pins *pins, struct profile *p, stack_id stack)
{
    ARRAY_OF(frame_id) above = { 0 };
    const char *mark = NULL;
    stack_id at = stack;
    while (at && !(mark = mark_for(pins, p, stack_frame_id(p, at))) &&
           ARRAY_PUSH(above, stack_frame_id(p, at)))
        at = stack_parent(p, at);
    if (mark) {
        stack = stack_with_mark(p, at, mark);
        while (above.count > 0)
            stack = profile_stack(p, stack, above.items[--above.count]);
    }
    free(above.items);
    return stack;
}

static attributes_id peer_during(const struct pins *pins, const struct event *wait)
{
    uint32_t tid = thread_at(pins->targets->chunk->profile, wait->thread)->tid;
    for (size_t age = 1; age <= min_u64(pins->sighting_count, MAX_SIGHTINGS); age++) {
        const struct pinned_socket *seen =
            &pins->sightings[(pins->sighting_count - age) % MAX_SIGHTINGS];
        if (seen->time < wait->time)
            break;
        if (seen->carrier == tid && seen->time <= wait->time + wait->duration)
            return wait_target_attributes(pins->targets, &seen->target, seen->time);
    }
    return 0;
}

void pins_describe(struct pins *pins, struct event *wait)
{
    struct profile *p = pins->targets->chunk->profile;
    if ((!pins->holders.table.count && !pins->sighting_count) ||
        !stack_parks_carrier(p, wait->stack))
        return;
    wait->stack = with_mark(pins, p, wait->stack);
    if (wait->activity == ACTIVITY_NETWORK)
        wait->attributes = peer_during(pins, wait);
}
