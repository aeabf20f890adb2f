/* Guesses at the caller of the top frame, which hold only where that frame is complete. */
#include "jvm/walk/arch.h"
#include "jvm/walk/arch_code.h"

bool arch_walk_from_interpreter(struct top_frame *t)
{
    struct regs caller = t->regs;
    return add_interpreted(t->w, &caller, 0) && guess_java_caller(t, caller);
}

bool arch_walk_from_compiled(struct top_frame *t, struct blob blob)
{
    return guess_add_compiled(t, blob, false) && arch_walk_from_stub(t, blob);
}

bool arch_walk_from_stub(struct top_frame *t, struct blob blob)
{
    (void)blob;
    return t->complete_end && guess_java_caller(t, caller_above(t->w, t->complete_end));
}

bool arch_is_return_barrier(const struct memory *mem, uintptr_t pc)
{
    (void)mem;
    (void)pc;
    return false;
}

/* The native unwinder has read the code already. */
bool arch_step_by_code(const struct memory *mem, uintptr_t stack_high, struct regs *regs,
                       uintptr_t low, uintptr_t high)
{
    (void)mem;
    (void)stack_high;
    (void)regs;
    (void)low;
    (void)high;
    return false;
}
