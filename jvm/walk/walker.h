/*
 * Our own stack walker. It reads HotSpot's frames through guarded reads and calls nothing in the
 * JVM, so it may run in a signal handler, and on the stack of another thread that is asleep.
 */
#pragma once

#include "jvm/walk/names.h"

enum walk_end {
    WALK_WHOLE,
    WALK_TOO_DEEP,
    WALK_BROKEN,
};

enum native_end {
    NATIVE_AT_GENERATED, /* `regs` returns into code that the JVM generated */
    NATIVE_AT_ROOT,
    NATIVE_LOST,
};

/* The stack words that a walk relied on. While they stand, the thread has the same Java stack. */
struct trail {
    uintptr_t *addresses;
    uint32_t count, capacity; /* count may pass capacity: the trail is then of no use */
    uint64_t hash;
};

/* Where a thread last left Java code. `sp` is 0 while it runs there, and `pc` may be 0. */
struct anchor {
    uintptr_t sp, pc, fp;
};

/* What a walk has found so far. Assigning an earlier one takes a wrong turn back. */
struct walk_progress {
    uint32_t count; /* of stream frames */
    struct chain chain;
    struct chain first;      /* of the innermost Java frame, with what is inlined in it */
    uintptr_t first_nmethod; /* that frame's, if it is compiled and has called other code */
    uintptr_t last_method, last_nmethod; /* the outermost Java frame so far: one is 0 */
};

struct walk {
    struct namer namer;
    uintptr_t thread;     /* the JavaThread, or 0 */
    uintptr_t stack_high; /* UINTPTR_MAX when unknown */
    uint32_t max_depth;   /* of Java frames */
    /* Adds the native frames from `regs` up with walk_push. */
    enum native_end (*native)(struct walk *w, struct regs *regs, bool interrupted);
    struct trail *trail; /* may be NULL */

    uint64_t *frames; /* stream frames, leaf first */
    uint32_t capacity;
    struct walk_progress at;
    bool met_frozen; /* the walk ended where a virtual thread's callers are still in the heap */
};

static inline bool walk_push(struct walk *w, uint64_t frame)
{
    if (w->at.count == w->capacity)
        return false;
    w->frames[w->at.count++] = frame;
    return true;
}

/* The Method of the outermost Java frame found, or 0. */
static inline uintptr_t walk_last_method(const struct walk *w)
{
    return w->at.last_nmethod
               ? peek_field(&w->namer.mem, w->at.last_nmethod, w->namer.vm->nmethod.method)
               : w->at.last_method;
}

SIGNAL_SAFE struct anchor thread_anchor(const struct hotspot *vm, const struct memory *mem,
                                        uintptr_t thread);
SIGNAL_SAFE struct regs context_regs(const void *ucontext);
SIGNAL_SAFE bool context_after_syscall(const struct memory *mem, const void *ucontext);

/* Steps from a native frame that needs a frame pointer which is not known, by reading its code,
 * which lies between `low` and `high`. */
SIGNAL_SAFE bool walk_step_by_code(struct walk *w, struct regs *regs, uintptr_t low,
                                   uintptr_t high);

/* The calling thread, from where a signal interrupted it. */
SIGNAL_SAFE enum walk_end walk_interrupted(struct walk *w, const void *ucontext);
/* A thread outside Java code: its native frames from `regs` unless that is NULL, then from its
 * anchor. */
SIGNAL_SAFE enum walk_end walk_parked(struct walk *w, const struct regs *regs);
