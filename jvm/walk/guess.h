/*
 * Trying out callers for the top frame of generated code, which may be half built or half gone.
 *
 * The processor's code offers a few guesses at the caller's registers, the most exact first. A
 * guess counts only if the walk from it passes every check, frame after frame, to the thread's
 * root.
 */
#pragma once

#include "jvm/walk/frames.h"

struct top_frame {
    struct walk *w;
    struct regs regs;
    const void *ucontext; /* NULL where `regs` returns from a native call */
    struct anchor anchor;
    /* The caller's sp if the blob's frame is complete; 0 for code with no fixed frame size. */
    uintptr_t complete_end;

    enum walk_end end; /* of the guess that held */
    /* The failed guess that got furthest, to be walked again if none succeeds. */
    struct {
        struct walk_progress from;
        uint64_t top_frame;
        struct regs regs;
        uint32_t gained;
    } best;
};

/* Walks on from `caller`. If that fails, it takes back the frames that it added. */
SIGNAL_SAFE bool guess_caller(struct top_frame *t, struct regs caller);
/* The same for a Java method, which returns only to generated code. */
SIGNAL_SAFE bool guess_java_caller(struct top_frame *t, struct regs caller);
/* The same for the interpreter while it builds the frame of `method`, which is added first. */
SIGNAL_SAFE bool guess_entering(struct top_frame *t, uintptr_t method, struct regs caller);
/* When no guess has held, keeps the frames of the one that got furthest. */
SIGNAL_SAFE void guess_keep_best(struct top_frame *t);
/* Adds the frame of the compiled method in `blob`, with what is inlined at the pc. */
SIGNAL_SAFE bool guess_add_compiled(struct top_frame *t, struct blob blob, bool in_prologue);
