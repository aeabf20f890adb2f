#include "jvm/walk/guess.h"

bool guess_caller(struct top_frame *t, struct regs caller)
{
    struct walk *w = t->w;
    if (caller.pc == 0 || caller.sp == 0)
        return false;
    struct walk_progress before = w->at;
    t->end = walk_callers(w, caller, PC_GUESSED, t->anchor);
    if (t->end != WALK_BROKEN) {
        w->top_is_resized = t->complete_end && caller.sp != t->complete_end;
        return true;
    }

    uint32_t gained = w->at.chain.depth - before.chain.depth;
    if (gained > t->best.gained) {
        t->best.from = before;
        t->best.top_frame = before.count ? w->frames[before.count - 1] : 0;
        t->best.regs = caller;
        t->best.gained = gained;
    }
    w->at = before;
    return false;
}

bool guess_java_caller(struct top_frame *t, struct regs caller)
{
    return code_heap_of(t->w->namer.vm, caller.pc) && guess_caller(t, caller);
}

bool guess_entering(struct top_frame *t, uintptr_t method, struct regs caller)
{
    struct walk_progress before = t->w->at;
    (void)add_entered_method(t->w, method);
    if (guess_java_caller(t, caller))
        return true;
    t->w->at = before;
    return false;
}

void guess_keep_best(struct top_frame *t)
{
    struct walk *w = t->w;
    /* Any stale return address gives one good frame, so one alone proves little. */
    if (t->best.gained == 0 || (t->best.gained == 1 && t->best.from.chain.depth == 0))
        return;
    w->at = t->best.from;
    if (w->at.count)
        w->frames[w->at.count - 1] = t->best.top_frame;
    (void)walk_callers(w, t->best.regs, PC_GUESSED, t->anchor);
}

bool guess_add_compiled(struct top_frame *t, struct blob blob, bool in_prologue)
{
    const struct namer *n = &t->w->namer;
    /* An entry ends its range, so the instruction at pc belongs to the first entry above it. */
    struct pc_desc desc = { 0 };
    if (blob.kind == BLOB_NMETHOD && !in_prologue)
        desc = nmethod_find_pc(n->vm, &n->mem, blob.address, t->regs.pc + (t->ucontext != NULL));
    return add_site(t->w, blob.address, desc);
}
