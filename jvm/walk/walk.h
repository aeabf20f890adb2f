/* The state of one walk, which walker.h begins and every part of the walker adds to. */
#pragma once

#include "jvm/walk/names.h"
#include "native/unwind/unwind.h"

enum walk_end {
    WALK_WHOLE,
    WALK_TOO_DEEP,
    WALK_BROKEN,
};

/* The native code from `start` to `end`. All zero where no library is known. */
struct walk_library {
    uintptr_t start, end, bias;
    struct unwind_table table; /* empty until the recorder has sent it */
};

/* The addresses of the stack words that said which frames a walk found, and a hash of their values.
 * While the values are unchanged, a sleeping thread has the same Java stack. */
struct stack_fingerprint {
    uintptr_t *addresses;
    uint32_t count, capacity; /* count may pass capacity: it is then of no use */
    uint64_t hash;
};

/* Where a thread last left Java code: share/runtime/javaFrameAnchor.hpp. `sp` is 0 while it runs
 * there, and `pc` may be 0. */
struct anchor {
    uintptr_t sp, pc, fp;
};

/* What a walk has found so far. To undo a wrong guess, assign a copy from before it. */
struct walk_progress {
    uint32_t count; /* of stream frames */
    struct chain chain;
    struct chain first;             /* of the innermost Java frame, with what is inlined in it */
    struct chain above_interpreted; /* of the frames on top of the first interpreted one */
    bool has_interpreted;
    uintptr_t first_nmethod; /* that frame's, if it is compiled and has called other code */
    uintptr_t last_method, last_nmethod; /* the outermost Java frame so far: one is 0 */
};

struct walk {
    struct namer namer;
    uintptr_t thread;     /* the JavaThread, or 0 */
    uintptr_t stack_high; /* UINTPTR_MAX when unknown */
    uint32_t max_depth;   /* of Java frames */
    struct walk_library (*library_at)(struct walk *w, uintptr_t address);
    struct stack_fingerprint *fingerprint; /* may be NULL */

    uint64_t *frames; /* stream frames, leaf first */
    uint32_t capacity;
    struct walk_progress at;
    bool top_is_resized; /* the top frame is not of the size that its blob states */
    bool met_frozen;     /* the walk ended where a virtual thread's callers are still in the heap */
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
