/* The threads that are alive, or were a moment ago. */
#include "recorder/ingest/state.h"

#include <stdlib.h>
#include <string.h>

#define FOREIGN (UINT64_C(1) << 32)

enum {
    MAX_LIVE_THREADS = 1 << 18
};

static struct live_thread *find_or_add(struct join *join, uint64_t key)
{
    struct live_thread *thread;
    HASH_FIND(hh, join->threads, &key, sizeof key, thread);
    if (thread)
        return thread;
    if (HASH_COUNT(join->threads) < MAX_LIVE_THREADS && (thread = calloc(1, sizeof *thread))) {
        thread->key = key;
        HASH_ADD(hh, join->threads, key, sizeof key, thread);
        if (thread->hh.tbl)
            return thread;
        free(thread);
    }
    join->profile->out_of_memory = true;
    return NULL;
}

struct live_thread *live_thread_of(struct join *join, uint32_t tid)
{
    return find_or_add(join, tid);
}

static void update_profile(struct join *join, const struct live_thread *thread)
{
    string_id name = profile_string(join->profile, thread->name ? thread->name : "unnamed");
    struct thread *shown = &join->profile->threads.items[thread->id];
    shown->name = name;
    shown->java_id = thread->java_id;
    shown->is_java = thread->is_java;
}

thread_id profile_thread(struct join *join, struct live_thread *thread)
{
    if (thread && !thread->id &&
        (thread->id = profile_add_thread(join->profile, (uint32_t)thread->key, "")))
        update_profile(join, thread);
    return thread ? thread->id : 0;
}

thread_id join_thread_id(struct join *join, uint32_t tid)
{
    return profile_thread(join, live_thread_of(join, tid));
}

thread_id foreign_thread(struct join *join, uint32_t tid, const char name[KERNEL_NAME_SIZE])
{
    struct live_thread *thread = find_or_add(join, FOREIGN | tid);
    if (thread && !thread->name)
        thread->name = strndup(name, KERNEL_NAME_SIZE);
    return profile_thread(join, thread);
}

static void drop(struct join *join, struct live_thread *thread)
{
    expire_questions(join, thread, UINT64_MAX);
    HASH_DEL(join->threads, thread);
    free(thread->name);
    free(thread->pending.items);
    join->stackless -= thread->stackless.count;
    free(thread->stackless.items);
    free(thread);
}

void thread_describe(struct join *join, const struct stream_thread *record, size_t name_size)
{
    struct live_thread *thread = live_thread_of(join, record->tid);
    if (thread && thread->ended) {
        drop(join, thread);
        thread = live_thread_of(join, record->tid);
    }
    /* The kernel's name for a Java thread is cut short, or is the launcher's. */
    if (!thread || ((thread->is_java || thread->is_agent) && !record->is_java && !record->is_agent))
        return;
    char *name = malloc(name_size + 1);
    if (!name)
        return;

    /* When main returns, its thread goes on as another Java thread. */
    if (thread->java_id && record->java_id != thread->java_id && !thread->is_agent) {
        thread->id = 0;
        thread->totals_before = thread->totals;
    }
    java_text_to_utf8(name, record->name, name_size);
    free(thread->name);
    thread->name = name;
    thread->java_id = record->java_id;
    thread->is_java = record->is_java && !record->is_agent;
    thread->is_agent |= record->is_agent;
    if (record->is_agent)
        wall_leave_out(join, thread);
    if (thread->id)
        update_profile(join, thread);
}

void thread_end(struct join *join, struct live_thread *thread, uint64_t time)
{
    wall_flush(join, thread, time, true);
    thread->stretch.open = false;
    expire_questions(join, thread, UINT64_MAX);
    thread->ended = max_u64(time, 1);
}

void threads_purge(struct join *join, uint64_t time)
{
    /* Settling a record can add its waker to the table, so all are settled before any goes. */
    for (struct live_thread *thread = join->threads; thread; thread = thread->hh.next) {
        if (time == UINT64_MAX || (thread->ended && thread->ended < time))
            expire_questions(join, thread, UINT64_MAX);
    }
    for (struct live_thread *thread = join->threads, *next; thread; thread = next) {
        next = thread->hh.next;
        bool unused_foreigner = thread->key & FOREIGN && !thread->id;
        if (time == UINT64_MAX || unused_foreigner || (thread->ended && thread->ended < time))
            drop(join, thread);
    }
}
