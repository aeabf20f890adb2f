#include "recorder/ingest/deadlock_records.h"

#include "profile/deadlocks.h"

#define LONG_WAIT_NS NS_PER_S
#define CHECK_PERIOD_NS (500 * NS_PER_MS)
#define LOOK_PERIOD_NS (2 * NS_PER_S)

enum {
    MAX_CLASS_NAME = 256
};

bool deadlock_is_suspected(struct deadlock_records *records, uint64_t now)
{
    if (now < records->next_check)
        return false;
    uint64_t suspects = 0;
    size_t count = 0;
    for (struct live_thread *thread = records->threads->threads; thread;
         thread = thread_next(thread)) {
        uint64_t since = wall_still_since(thread);
        if (since && since + LONG_WAIT_NS <= now && wall_waits_for_lock(records->wall, thread)) {
            suspects += hash_mix(thread->key, since);
            count++;
        }
    }
    bool suspected = records->found || (count >= 2 && suspects != records->suspects);
    records->next_check = now + (suspected ? LOOK_PERIOD_NS : CHECK_PERIOD_NS);
    records->suspects = suspects;
    records->found = false;
    return suspected;
}

static string_id dotted_name(struct profile *p, const char *name, size_t length)
{
    char dotted[MAX_CLASS_NAME];
    for (size_t i = 0; i < length; i++)
        dotted[i] = (char)(name[i] == '/' ? '.' : name[i]);
    return length ? profile_string_n(p, dotted, length) : 0;
}

static thread_id id_of(struct deadlock_records *records, uint32_t tid)
{
    return identity_id(records->threads->chunk, identity_of(threads_get(records->threads, tid)));
}

bool take_deadlocked(struct deadlock_records *records, const struct probe_record *record)
{
    const struct probe_deadlocked *seen = record->body;
    struct open_chunk *chunk = records->threads->chunk;
    if (!record->thread || record->size < sizeof *seen ||
        record->size - sizeof *seen > MAX_CLASS_NAME)
        return false;
    /* The last look comes just after the recording's end. */
    uint64_t time = max_u64(min_u64(time_from_agent(chunk, seen->time), chunk->end), chunk->start);
    uint64_t since = wall_still_since(record->thread);
    struct deadlocked wait = {
        .time = since ? min_u64(since, time) : time,
        .thread = identity_id(chunk, record->thread->identity),
        .stack = record->stack,
        .lock = dotted_name(chunk->profile, seen->class_name, record->size - sizeof *seen),
        .is_monitor = seen->is_monitor,
        .in_cycle = seen->in_cycle,
    };
    wait.duration = time - wait.time;
    wait.holder = id_of(records, seen->holder);
    wait.cycle = id_of(records, seen->cycle);
    profile_add_deadlocked(chunk->profile, &wait);
    records->found = true;
    return true;
}
