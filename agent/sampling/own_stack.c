#include "agent/sampling/own_stack.h"

#include "agent/sampling/fault_guard.h"
#include "agent/sampling/id_index.h"
#include "agent/sampling/sampling.h"

static enum walk_end push_frames(struct walk *w, const jvmtiFrameInfo *frames, uint32_t count)
{
    for (uint32_t i = 0; i < count && i < w->max_depth; i++) {
        struct method_info method;
        uintptr_t address = method_of_id(w->namer.vm, &w->namer.mem, frames[i].method);
        if (!names_method(&w->namer, address, &method))
            method.id = 0;
        walk_push(w, stream_java_frame(STREAM_FRAME_JAVA, method.id, frames[i].location));
    }
    return count > w->max_depth ? WALK_TOO_DEEP : WALK_WHOLE;
}

static enum walk_end walk_own(struct walk *w)
{
    return w->thread && w->namer.vm->support >= SUPPORT_WALKING ? walk_parked(w, NULL)
                                                                : WALK_BROKEN;
}

bool agent_send_with_frames(const jvmtiFrameInfo *frames, uint32_t count, uint32_t type,
                            const void *body, size_t size)
{
    /* This can wait for a safepoint, so it comes before a buffer is taken. */
    for (uint32_t i = 0; frames && i < count && method_ids_are_numbers(&host_jvm()->hotspot); i++)
        (void)id_index_resolve(frames[i].method);

    struct sampling *s = sampling_enter();
    if (!s)
        return false;

    uint32_t tid = current_tid();
    const struct thread_entry *entry = frames ? NULL : threads_find(s->threads, tid);
    struct capture c;
    bool sent =
        size <= MAX_PROBE_BODY &&
        capture_begin(&c, s->stacks, tid, entry ? entry->java_thread : 0, fault_guard_memory());
    if (sent) {
        c.record->time = monotonic_ns();
        c.record->purpose = STACK_PROBE;
        c.record->value = type;
        capture_note_end(&c, frames ? push_frames(&c.walk, frames, count) : walk_own(&c.walk));
        sent = capture_send(&c, body, size);
        capture_end(&c);
    }
    sampling_leave();
    return sent;
}

bool agent_send_with_stack(uint32_t type, const void *body, size_t size)
{
    return agent_send_with_frames(NULL, 0, type, body, size);
}

uint32_t agent_stack_depth(void)
{
    const struct sampling *s = sampling_enter();
    if (!s)
        return 0;
    uint32_t depth = s->settings->depth;
    sampling_leave();
    return depth;
}
