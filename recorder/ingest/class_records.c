/* Allocations and waits for locks: events whose stack ends in a class. */
#include "recorder/ingest/alloc_weight.h"
#include "recorder/ingest/reader.h"

#include <math.h>
#include <string.h>

static const char *primitive_name(char letter)
{
    static const char letters[] = "ZBCSIJFD";
    static const char *const names[] = { "boolean", "byte", "char",  "short",
                                         "int",     "long", "float", "double" };
    const char *found = letter ? strchr(letters, letter) : NULL;
    return found ? names[found - letters] : NULL;
}

/* From "[[Ljava/lang/String;" to "java.lang.String[][]". */
static string_id class_name(struct profile *p, const char *signature, size_t length)
{
    size_t dimensions = 0;
    while (dimensions < length && signature[dimensions] == '[')
        dimensions++;
    const char *element = signature + dimensions;
    length -= dimensions;
    if (length == 1 && primitive_name(element[0])) {
        element = primitive_name(element[0]);
        length = strlen(element);
    } else if (length > 1 && element[0] == 'L') {
        length -= element[length - 1] == ';' ? 2 : 1;
        element++;
    }
    char name[2 * PROBE_MAX_NAME + sizeof "boolean"];
    for (size_t i = 0; i < length; i++)
        name[i] = (char)(element[i] == '/' ? '.' : element[i]);
    for (size_t i = 0; i < dimensions; i++) {
        name[length++] = '[';
        name[length++] = ']';
    }
    return profile_string_n(p, name, length);
}

static bool is_class_record(const struct probe_record *record, size_t head_size)
{
    return record->size > head_size && record->size <= PROBE_MAX_NAME;
}

/* Which stub led into the JVM depends only on how the method was compiled just then. */
static stack_id without_stubs(const struct profile *p, stack_id stack)
{
    while (stack && stack_leaf(p, stack)->type == FRAME_STUB)
        stack = stack_parent(p, stack);
    return stack;
}

/* Completes `event` from the record, whose class's signature follows `head_size` bytes. */
static bool add_event(struct probe_reader *r, struct track *track,
                      const struct probe_record *record, size_t head_size, struct event event)
{
    const char *signature = (const char *)record->body + head_size;
    struct frame leaf = { .name = class_name(r->profile, signature, record->size - head_size),
                          .type = FRAME_CLASS };
    event.time = join_time(r->join, event.time);
    event.count = 1;
    event.thread = record->thread;
    event.stack = profile_stack(r->profile, without_stubs(r->profile, record->stack),
                                profile_frame(r->profile, leaf));
    track->accounting.incomplete += record->incomplete;
    r->samples++;
    return profile_add_event(r->profile, track, &event);
}

static double weigh(struct probe_reader *r, const struct probe_alloc *alloc, thread_id thread)
{
    double thinning = (double)alloc_thinning(r->alloc_interval);
    double size = (double)alloc->size, interval = (double)r->alloc_interval / thinning;
    while (alloc->shortens_gaps && r->last_sizes.count <= thread && ARRAY_PUSH(r->last_sizes, 0))
        continue;
    if (!alloc->shortens_gaps || r->last_sizes.count <= thread)
        return thinning * alloc_weight(size, interval);
    double previous_size = r->last_sizes.items[thread];
    r->last_sizes.items[thread] = size;
    return thinning * alloc_weight_shortened(size, previous_size, interval);
}

bool take_alloc(struct probe_reader *r, const struct probe_record *record)
{
    const struct probe_alloc *alloc = record->body;
    if (!r->alloc || !is_class_record(record, sizeof *alloc) || alloc->size == 0 ||
        alloc->size > PROBE_MAX_AMOUNT || alloc->slot > LIVE_SLOTS)
        return false;
    double weight = weigh(r, alloc, record->thread);
    bool added = add_event(r, r->alloc, record, sizeof *alloc,
                           (struct event){ .time = alloc->time,
                                           .weight = (uint64_t)round(weight),
                                           .activity = ACTIVITY_RUNNING });
    if (r->live && alloc->slot < LIVE_SLOTS)
        r->live_slots[alloc->slot] = added ? (uint32_t)r->alloc->events.count : 0;
    return true;
}

bool take_census(struct probe_reader *r, const struct probe_record *record)
{
    const struct probe_census *census = record->body;
    if (!r->live || record->size != sizeof *census || census->shift > MAX_KEEP_SHIFT)
        return false;
    r->live->events.count = 0;
    for (size_t slot = 0; slot < LIVE_SLOTS; slot++) {
        if (!(census->reachable[slot / 64] >> slot % 64 & 1) || !r->live_slots[slot])
            continue;
        struct event event = r->alloc->events.items[r->live_slots[slot] - 1];
        event.weight <<= census->shift;
        profile_add_event(r->profile, r->live, &event);
    }
    return true;
}

bool take_lock(struct probe_reader *r, const struct probe_record *record)
{
    const struct probe_lock *wait = record->body;
    if (!r->lock || !is_class_record(record, sizeof *wait) || wait->duration > PROBE_MAX_AMOUNT ||
        wait->threshold > PROBE_MAX_AMOUNT)
        return false;
    uint64_t *raised = &r->lock->accounting.raised_interval;
    if (wait->threshold > r->lock_interval)
        *raised = max_u64(*raised, wait->threshold);
    add_event(r, r->lock, record, sizeof *wait,
              (struct event){ .time = wait->time,
                              .duration = wait->duration,
                              .weight = max_u64(wait->duration, wait->threshold),
                              .activity = ACTIVITY_LOCK });
    return true;
}
