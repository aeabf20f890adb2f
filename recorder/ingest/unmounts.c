#include "recorder/ingest/unmounts.h"

#include "profile/span_limit.h"

#include <stdlib.h>

enum {
    MAX_OPEN_THREADS = 1 << 18,
    MAX_HELD = 1 << 18,
};

struct held_unmount {
    uint64_t time, duration, runnable_at;
    struct thread_identity *left, *resumed;
    stack_id stack;
    attributes_id attributes;
    bool ended, kept;
};

struct virtual_thread {
    uint64_t id;
    ARRAY_OF(struct held_unmount) unmounts; /* oldest first; only the last may not have ended */
    UT_hash_handle hh;
};

static struct virtual_thread *find(const struct unmount_log *log, uint64_t id)
{
    struct virtual_thread *thread = NULL;
    HASH_FIND(hh, log->threads, &id, sizeof id, thread);
    return thread;
}

static struct virtual_thread *add(struct unmount_log *log, uint64_t id)
{
    struct virtual_thread *thread =
        HASH_COUNT(log->threads) < MAX_OPEN_THREADS ? calloc(1, sizeof *thread) : NULL;
    if (!thread)
        return NULL;
    thread->id = id;
    HASH_ADD(hh, log->threads, id, sizeof thread->id, thread);
    if (thread->hh.tbl)
        return thread;
    free(thread);
    return NULL;
}

static struct held_unmount *open_unmount(const struct virtual_thread *thread)
{
    size_t count = thread ? thread->unmounts.count : 0;
    return count && !thread->unmounts.items[count - 1].ended ? &thread->unmounts.items[count - 1]
                                                             : NULL;
}

static void let_go(struct unmount_log *log, struct held_unmount *unmount)
{
    identity_hold(&unmount->left, NULL);
    identity_hold(&unmount->resumed, NULL);
    log->held--;
}

void unmounts_begin(struct unmount_log *log, uint64_t virtual_thread, uint64_t time,
                    struct thread_identity *carrier, stack_id stack)
{
    struct virtual_thread *thread = find(log, virtual_thread);
    if (open_unmount(thread)) /* the agent dropped its end, and has counted that */
        let_go(log, &thread->unmounts.items[--thread->unmounts.count]);
    if (log->held == MAX_HELD || (!thread && !(thread = add(log, virtual_thread))) ||
        !ARRAY_PUSH(thread->unmounts, (struct held_unmount){ .time = time, .stack = stack })) {
        log->dropped++;
        return;
    }
    log->held++;
    identity_hold(&open_unmount(thread)->left, carrier);
}

void unmounts_note_runnable(struct unmount_log *log, uint64_t virtual_thread, uint64_t time)
{
    struct held_unmount *unmount = open_unmount(find(log, virtual_thread));
    if (unmount && time >= unmount->time && (!unmount->runnable_at || time < unmount->runnable_at))
        unmount->runnable_at = time;
}

void unmounts_note_peer(struct unmount_log *log, uint64_t virtual_thread, uint64_t time,
                        attributes_id peer)
{
    struct held_unmount *unmount = open_unmount(find(log, virtual_thread));
    if (unmount && time >= unmount->time)
        unmount->attributes = peer;
}

void unmounts_end(struct unmount_log *log, uint64_t virtual_thread, uint64_t time,
                  struct thread_identity *carrier)
{
    struct held_unmount *unmount = open_unmount(find(log, virtual_thread));
    if (!unmount || time < unmount->time)
        return;
    unmount->ended = true;
    unmount->duration = time - unmount->time;
    identity_hold(&unmount->resumed, carrier);
}

void unmounts_cut(struct unmount_log *log, uint64_t virtual_thread, uint64_t time)
{
    const struct held_unmount *unmount = open_unmount(find(log, virtual_thread));
    if (!unmount || time <= unmount->time)
        return;
    struct held_unmount before = *unmount;
    unmounts_end(log, virtual_thread, time, before.left);
    unmounts_begin(log, virtual_thread, time, before.left, before.stack);
    unmounts_note_peer(log, virtual_thread, time, before.attributes);
    if (before.runnable_at)
        unmounts_note_runnable(log, virtual_thread, max_u64(time, before.runnable_at));
}

void unmounts_keep_since(struct unmount_log *log, uint64_t virtual_thread, uint64_t time)
{
    struct virtual_thread *thread = find(log, virtual_thread);
    for (size_t i = thread ? thread->unmounts.count : 0; i-- > 0;) {
        struct held_unmount *unmount = &thread->unmounts.items[i];
        if (unmount->time < time)
            break;
        unmount->kept = unmount->ended;
    }
}

/* Moves the thread's kept unmounts to the chunk. */
static void hand_over(struct unmount_log *log, struct virtual_thread *thread)
{
    struct profile *p = log->chunk->profile;
    size_t count = 0;
    for (size_t i = 0; i < thread->unmounts.count; i++) {
        struct held_unmount *held = &thread->unmounts.items[i];
        if (!held->kept) {
            thread->unmounts.items[count++] = *held;
            continue;
        }
        struct unmount unmount = { .time = held->time,
                                   .duration = held->duration,
                                   .virtual_thread = thread->id,
                                   .left = identity_id(log->chunk, held->left),
                                   .resumed = identity_id(log->chunk, held->resumed),
                                   .stack = held->stack,
                                   .attributes = held->attributes,
                                   .runnable_at = held->runnable_at };
        log->dropped += !profile_add_unmount(p, &unmount);
        let_go(log, held);
    }
    thread->unmounts.count = count;
    log->dropped += spans_limit(p);
}

static void forget(struct unmount_log *log, struct virtual_thread *thread)
{
    for (size_t i = 0; i < thread->unmounts.count; i++)
        let_go(log, &thread->unmounts.items[i]);
    HASH_DEL(log->threads, thread);
    free(thread->unmounts.items);
    free(thread);
}

void unmounts_close_thread(struct unmount_log *log, uint64_t virtual_thread)
{
    struct virtual_thread *thread = find(log, virtual_thread);
    if (thread) {
        hand_over(log, thread);
        forget(log, thread);
    }
}

void unmounts_seal(struct unmount_log *log)
{
    for (struct virtual_thread *thread = log->threads; thread; thread = thread->hh.next)
        hand_over(log, thread);
}

void unmounts_carry(struct unmount_log *log, struct copier *copier)
{
    for (struct virtual_thread *thread = log->threads; thread; thread = thread->hh.next) {
        for (size_t i = 0; i < thread->unmounts.count; i++) {
            struct held_unmount *held = &thread->unmounts.items[i];
            held->stack = copy_stack(copier, held->stack);
            held->attributes = copy_attributes(copier, held->attributes);
        }
    }
}

void unmounts_release(struct unmount_log *log)
{
    for (struct virtual_thread *thread = log->threads, *next; thread; thread = next) {
        next = thread->hh.next;
        forget(log, thread);
    }
}
