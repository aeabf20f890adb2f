/* What every way of taking a stack shares: its buffers, its native frames, and its record. */
#include "agent/agent.h"
#include "agent/probes/probe.h"

#include <string.h>

static struct slot *claim_slot(struct recording *r)
{
    for (struct slot *slot = r->slots; slot < r->slots + SLOT_COUNT; slot++) {
        uint32_t turn = atomic_load_explicit(&slot->turn, memory_order_relaxed);
        if (turn % 2 == 0 && atomic_compare_exchange_strong(&slot->turn, &turn, turn + 1))
            return slot;
    }
    return NULL;
}

static enum native_end walk_native(struct walk *w, struct regs *regs, bool interrupted)
{
    const struct library_list *libraries =
        atomic_load(&((struct capture *)w)->recording->libraries.current);
    for (int i = 0; i < MAX_NATIVE_RUN; i++) {
        if (code_heap_of(w->namer.vm, regs->pc))
            return NATIVE_AT_GENERATED;
        /* Only the leaf is taken on trust: the recorder looks for a library when it is unknown. */
        const struct library *library = library_at(libraries, regs->pc - !interrupted);
        if ((!library && !interrupted) ||
            !walk_push(w, stream_frame(STREAM_FRAME_NATIVE, regs->pc - !interrupted)))
            return NATIVE_LOST;

        const struct unwind_table *table = library && library->table.data ? &library->table : NULL;
        struct regs callee = *regs;
        enum unwind_status status = unwind_step(table, library ? library->module.bias : 0,
                                                &w->namer.mem, interrupted, regs);
        if (status == UNWIND_ROOT)
            return NATIVE_AT_ROOT;
        /* The kernel tells a sleeper's sp and pc, but not its frame pointer. */
        if (status == UNWIND_FAILED) {
            *regs = callee;
            if (regs->fp || !library ||
                !walk_step_by_code(w, regs, library->module.start, library->module.end))
                return NATIVE_LOST;
        }
        interrupted = status == UNWIND_INTERRUPTED;
    }
    return NATIVE_LOST;
}

bool capture_begin(struct capture *c, struct recording *r, uint32_t tid,
                   const struct thread_entry *entry, bool may_fault)
{
    struct slot *slot = claim_slot(r);
    if (!slot)
        return false;

    const struct hotspot *vm = &agent.hotspot;
    *c = (struct capture){
        .walk = { .namer = { vm,
                             { !may_fault || !agent.faults_guarded },
                             &r->names,
                             slot->scratch },
                  .thread = entry ? atomic_load(&entry->java_thread) : 0,
                  .stack_high = UINTPTR_MAX,
                  .max_depth = r->config->depth,
                  .native = walk_native,
                  .frames = slot->record->frames,
                  .capacity = r->config->depth + STREAM_EXTRA_FRAMES },
        .recording = r,
        .slot = slot,
        .record = slot->record,
    };
    /* A thread that was leaving the JVM as the recording began can have missed its ThreadEnd. */
    if (c->walk.thread && java_thread_tid(&c->walk.namer.mem, c->walk.thread) != tid &&
        agent.os_thread_id.width)
        c->walk.thread = 0;
    if (c->walk.thread && vm->support >= SUPPORT_WALKING)
        c->walk.stack_high = peek_field(&c->walk.namer.mem, c->walk.thread, vm->thread.stack_base);
    *c->record = (struct stream_stack){ .tid = tid, .asgct = STACK_ASGCT_FINE };
    if (atomic_load_explicit(&r->pause_start, memory_order_relaxed))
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
    record->last_drop = atomic_load(&c->recording->last_drop);
    if (size)
        memcpy(&record->frames[record->frame_count], extra, size);
    size += sizeof *record + record->frame_count * sizeof record->frames[0];
    return ring_push(&c->recording->ring, STREAM_STACK, record, size, RING_RESERVE);
}

void capture_end(struct capture *c)
{
    atomic_fetch_add_explicit(&c->slot->turn, 1, memory_order_release);
}

bool agent_send_with_stack(uint32_t type, const void *body, size_t size)
{
    struct recording *r = agent_enter();
    if (!r)
        return false;

    uint32_t tid = current_tid();
    struct capture c;
    bool sent = size <= MAX_PROBE_BODY && atomic_load(&r->slot_memory) &&
                capture_begin(&c, r, tid, threads_find(&r->threads, tid), true);
    if (sent) {
        c.record->time = monotonic_ns();
        c.record->purpose = STACK_PROBE;
        c.record->value = type;
        bool walkable = c.walk.thread && agent.hotspot.support >= SUPPORT_WALKING;
        capture_note_end(&c, walkable ? walk_parked(&c.walk, NULL) : WALK_BROKEN);
        sent = capture_send(&c, body, size);
        capture_end(&c);
    }
    agent_leave();
    return sent;
}
