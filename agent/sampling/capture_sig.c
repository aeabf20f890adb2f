#include "agent/sampling/capture.h"

#include <string.h>

static struct slot *claim_slot(struct capture_pool *pool)
{
    for (struct slot *slot = pool->slots; slot < pool->slots + pool->slot_count; slot++) {
        uint32_t turn = atomic_load_explicit(&slot->turn, memory_order_relaxed);
        if (turn % 2 == 0 && atomic_compare_exchange_strong(&slot->turn, &turn, turn + 1))
            return slot;
    }
    return NULL;
}

static struct walk_library find_library(struct walk *w, uintptr_t address)
{
    const struct library_list *libraries =
        atomic_load(&((struct capture *)w)->pool->libraries->current);
    const struct library *library = library_at(libraries, address);
    if (!library)
        return (struct walk_library){ 0 };
    return (struct walk_library){ library->module.start, library->module.end, library->module.bias,
                                  library->table };
}

bool capture_begin(struct capture *c, struct capture_pool *pool, uint32_t tid,
                   uintptr_t java_thread, struct memory mem)
{
    struct slot *slot = claim_slot(pool);
    if (!slot)
        return false;

    const struct hotspot *vm = &pool->jvm->hotspot;
    *c = (struct capture){
        .walk = { .namer = { vm, mem, &pool->names, slot->scratch },
                  .thread = java_thread,
                  .stack_high = UINTPTR_MAX,
                  .max_depth = pool->depth,
                  .library_at = find_library,
                  .frames = slot->record->frames,
                  .capacity = pool->depth + STREAM_EXTRA_FRAMES },
        .pool = pool,
        .slot = slot,
        .record = slot->record,
    };
    /* A thread that was leaving the JVM as the recording began can have missed its ThreadEnd. */
    if (c->walk.thread && java_thread_tid(pool->jvm, &c->walk.namer.mem, c->walk.thread) != tid &&
        pool->jvm->os_thread_id.width)
        c->walk.thread = 0;
    if (c->walk.thread && vm->support >= SUPPORT_WALKING)
        c->walk.stack_high = peek_field(&c->walk.namer.mem, c->walk.thread, vm->thread.stack_base);
    *c->record = (struct stream_stack){ .tid = tid, .asgct = STACK_ASGCT_FINE };
    if (atomic_load_explicit(&pool->pause_start, memory_order_relaxed))
        c->record->flags = STACK_IN_PAUSE;
    return true;
}

void capture_note_end(struct capture *c, enum walk_end end)
{
    if (end == WALK_WHOLE && c->walk.at.chain.depth > c->walk.max_depth)
        end = WALK_TOO_DEEP;
    if (end != WALK_WHOLE)
        c->record->flags |= end == WALK_TOO_DEEP ? STACK_TOO_DEEP : STACK_BROKEN;
}

bool capture_send(struct capture *c, const void *extra, size_t size)
{
    struct stream_stack *record = c->record;
    record->frame_count = c->walk.at.count;
    record->last_drop = atomic_load(&c->pool->last_drop);
    if (size)
        memcpy(&record->frames[record->frame_count], extra, size);
    size += sizeof *record + record->frame_count * sizeof record->frames[0];
    return ring_push(&c->pool->outbox->ring, STREAM_STACK, record, size, RING_STACK);
}

void capture_end(struct capture *c)
{
    atomic_fetch_add_explicit(&c->slot->turn, 1, memory_order_release);
}
