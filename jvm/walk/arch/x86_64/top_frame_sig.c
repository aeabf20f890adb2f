/*
 * The first frame of generated code, which may be half built or half gone.
 *
 * Each kind of code gives a few guesses at its caller, the most exact first. A guess counts only
 * if the walk from it passes every check, frame after frame, to the thread's root.
 */
#include "jvm/walk/arch/x86_64/frames.h"
#include "jvm/walk/arch/x86_64/lookahead.h"

#include <ucontext.h>

enum {
    STUB_BUDGET = 400,
    NATIVE_BUDGET = 160,
    PROLOGUE_BUDGET = 24,
    INTERPRETER_BUDGET = 64,
    RED_ZONE = 128,
    MAX_FRAME_BYTES = 1 << 16,
    MAX_ARGUMENT_BYTES = 260 * WORD,
    STACK_ALIGNMENT = 16,
    POP_RBP = 0x5d,
};

struct top {
    struct walk *w;
    struct regs regs;
    struct anchor anchor;
    bool interrupted;
    struct machine start;
    enum walk_end end;
    /* The failed guess that got furthest, to be walked again if none succeeds. */
    struct {
        struct walk_progress from;
        uint64_t top_frame;
        struct regs regs;
        uint32_t gained;
    } best;
};

struct regs context_regs(const void *ucontext)
{
    const greg_t *reg = ((const ucontext_t *)ucontext)->uc_mcontext.gregs;
    return (struct regs){ reg[REG_RIP], reg[REG_RSP], reg[REG_RBP] };
}

bool context_after_syscall(const struct memory *mem, const void *ucontext)
{
    uint8_t code[2];
    return memory_read(mem, context_regs(ucontext).pc - sizeof code, code, sizeof code) &&
           code[0] == 0x0f && code[1] == 0x05;
}

static void load_registers(struct machine *m, const void *ucontext)
{
    static const uint8_t order[REGISTER_COUNT] = { REG_RAX, REG_RCX, REG_RDX, REG_RBX,
                                                   REG_RSP, REG_RBP, REG_RSI, REG_RDI,
                                                   REG_R8,  REG_R9,  REG_R10, REG_R11,
                                                   REG_R12, REG_R13, REG_R14, REG_R15 };
    for (int i = 0; i < REGISTER_COUNT; i++)
        m->reg[i] = ((const ucontext_t *)ucontext)->uc_mcontext.gregs[order[i]];
}

static bool try_caller(struct top *t, struct regs caller)
{
    struct walk *w = t->w;
    if (caller.pc == 0 || caller.sp == 0)
        return false;
    struct walk_progress before = w->at;
    t->end = walk_callers(w, caller, ARRIVAL_GUESSED, t->anchor);
    if (t->end != WALK_BROKEN)
        return true;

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

/* Java methods return only to generated code. */
static bool try_java_caller(struct top *t, struct regs caller)
{
    return code_heap_of(t->w->namer.vm, caller.pc) && try_caller(t, caller);
}

static struct regs frameless_caller(struct top *t)
{
    return (struct regs){ stack_word(t->w, t->regs.sp), t->regs.sp + WORD, t->regs.fp };
}

/* For a subtype check, C1 pushes two arguments, calls a stub, and pops them. From the call on,
 * this gives the bytes that are still on top of the frame. */
static uintptr_t pushed_arguments(const struct walk *w, uintptr_t pc)
{
    enum {
        CALL = 0xe8,
        CALL_SIZE = 5,
        REX_B = 0x41,
        POP = 0x58,
        ARGUMENTS = 2
    };
    uint64_t code = peek(&w->namer.mem, pc);
    if ((code & 0xff) == CALL)
        code = peek(&w->namer.mem, pc + CALL_SIZE);
    uintptr_t count = 0;
    for (; count < ARGUMENTS && (code & 0xff) != POP_RBP; count++, code >>= 8) {
        code >>= (code & 0xff) == REX_B ? 8 : 0;
        if ((code & 0xf8) != POP)
            break;
    }
    return count * WORD;
}

static struct lookahead lookahead_in(const struct top *t, uintptr_t low, uintptr_t high, int budget)
{
    return (struct lookahead){
        .mem = &t->w->namer.mem,
        .code_low = low,
        .code_high = high,
        .stack_low = t->regs.sp - RED_ZONE,
        .stack_high = min_u64(t->w->stack_high, t->regs.sp + MAX_FRAME_BYTES),
        .budget = budget,
    };
}

static struct lookahead lookahead_in_blob(const struct top *t, struct blob blob, int budget)
{
    uint64_t size = peek_field(&t->w->namer.mem, blob.address, t->w->namer.vm->blob.size);
    return lookahead_in(t, blob.address, blob.address + size, budget);
}

/* For a function that never returns, or restores sp from rbp: finds the call that entered it. */
static bool step_by_entering_call(struct walk *w, struct regs *regs, uintptr_t low, uintptr_t high)
{
    enum {
        MAX_FUNCTION_BYTES = 4096,
        MAX_LOCALS_BYTES = 8192,
        CALL = 0xe8
    };
    for (uintptr_t fp = regs->sp; fp < regs->sp + MAX_LOCALS_BYTES; fp += STACK_ALIGNMENT) {
        struct regs caller = { 0, fp + 2 * WORD, stack_word(w, fp) };
        if (caller.fp <= fp || caller.fp - fp > MAX_FRAME_BYTES)
            continue;
        caller.pc = stack_word(w, fp + WORD);
        uint64_t call =
            caller.pc > low + WORD && caller.pc < high ? peek(&w->namer.mem, caller.pc - WORD) : 0;
        uintptr_t function = caller.pc + (int32_t)(call >> 32);
        if ((call >> 24 & 0xff) == CALL && regs->pc - function < MAX_FUNCTION_BYTES) {
            *regs = caller;
            return true;
        }
    }
    return false;
}

bool walk_step_by_code(struct walk *w, struct regs *regs, uintptr_t low, uintptr_t high)
{
    struct lookahead la =
        lookahead_in(&(struct top){ .w = w, .regs = *regs }, low, high, NATIVE_BUDGET);
    struct machine m = { .pc = regs->pc, .reg[RSP] = regs->sp };
    /* A jump out of the library is a tail call, which leaves the stack as a return would find it.
     */
    enum lookahead_end end = lookahead_run(&la, &m);
    if ((end != AHEAD_RETURN && end != AHEAD_JUMP) || !m.left_frame || m.reg[RSP] <= regs->sp)
        return step_by_entering_call(w, regs, low, high);
    *regs = (struct regs){ lookahead_load(&la, &m, m.reg[RSP]), m.reg[RSP] + WORD, m.reg[RBP] };
    return true;
}

/* Where the code has come to its end. `to_interpreter` says that it may be calling into the
 * interpreter, which extends the caller's frame and keeps the caller's own sp in r13. */
static bool try_exit(struct top *t, const struct lookahead *la, const struct machine *m,
                     enum lookahead_end end, bool to_interpreter)
{
    uintptr_t sp = m->reg[RSP];
    uintptr_t fp = m->reg[RBP];
    struct regs called = { lookahead_load(la, m, sp), sp + WORD, fp };
    if (end == AHEAD_RETURN) {
        uintptr_t pushed =
            code_heap_of(t->w->namer.vm, called.pc) ? pushed_arguments(t->w, called.pc) : 0;
        return (pushed && try_caller(t, (struct regs){ called.pc, called.sp + pushed, fp })) ||
               try_caller(t, called);
    }
    if (end != AHEAD_JUMP)
        return false;

    uintptr_t sender_sp = m->reg[R13];
    if (to_interpreter && sender_sp > sp && sender_sp - sp < MAX_ARGUMENT_BYTES &&
        try_java_caller(t, (struct regs){ called.pc, sender_sp, fp }))
        return true;
    /* A return by a jump has popped its address. So has an exception, which carries it in rdx. */
    uintptr_t rdx = m->reg[RDX] ? m->reg[RDX] : t->start.reg[RDX];
    return try_java_caller(t, (struct regs){ m->last_popped, sp, fp }) ||
           try_java_caller(t, called) || try_java_caller(t, (struct regs){ rdx, sp, fp });
}

static bool in_stub(struct top *t, struct blob blob)
{
    struct walk *w = t->w;
    struct lookahead la = lookahead_in_blob(t, blob, STUB_BUDGET);
    struct machine m = t->start;
    if (try_exit(t, &la, &m, lookahead_run(&la, &m), blob.kind == BLOB_ADAPTER))
        return true;

    int64_t words = peek_signed(&w->namer.mem, blob.address, w->namer.vm->blob.frame_words);
    if (words > 0 && try_java_caller(t, caller_above(w, t->regs.sp + words * WORD)))
        return true;
    /* If rbp is an interpreted frame's, it is some caller's further up, and not this stub's. */
    struct method_info method;
    uintptr_t fp = t->regs.fp;
    return fp >= t->regs.sp && fp - t->regs.sp < MAX_FRAME_BYTES &&
           !names_inspect(&w->namer, stack_word(w, slot_address(fp, SLOT_METHOD)), &method) &&
           try_java_caller(t, caller_above(w, fp + 2 * WORD));
}

static bool in_prologue(struct top *t, struct blob blob, uintptr_t complete, int64_t words)
{
    struct lookahead la = lookahead_in_blob(t, blob, PROLOGUE_BUDGET);
    la.stop_at = complete;
    struct machine m = t->start;
    enum lookahead_end end = lookahead_run(&la, &m);
    if (end != AHEAD_ARRIVED)
        return try_exit(t, &la, &m, end, false);
    uintptr_t sp = m.reg[RSP] + words * WORD;
    return try_java_caller(t, (struct regs){ lookahead_load(&la, &m, sp - WORD), sp,
                                             lookahead_load(&la, &m, sp - 2 * WORD) });
}

/* A complete frame keeps sp aligned, so the instruction and the alignment tell an epilogue. */
static bool in_body(struct top *t, struct blob blob, int64_t words)
{
    struct walk *w = t->w;
    uintptr_t sp = t->regs.sp;
    bool aligned = sp % STACK_ALIGNMENT == 0;
    if (t->interrupted && !aligned && try_java_caller(t, frameless_caller(t)))
        return true;
    if (t->interrupted && aligned && (peek(&w->namer.mem, t->regs.pc) & 0xff) == POP_RBP &&
        try_java_caller(t, caller_above(w, sp + 2 * WORD)))
        return true;
    /* Native wrappers keep rbp. They, the collectors' barriers and some intrinsics push more for a
     * while, and then only the code ahead can tell how much. */
    if (blob.kind == BLOB_NATIVE_WRAPPER && t->regs.fp > sp &&
        try_java_caller(t, caller_above(w, t->regs.fp + 2 * WORD)))
        return true;
    uintptr_t pushed = pushed_arguments(w, t->regs.pc);
    if (pushed && try_java_caller(t, caller_above(w, sp + pushed + words * WORD)))
        return true;
    if (aligned && try_java_caller(t, caller_above(w, sp + words * WORD)))
        return true;

    struct lookahead la = lookahead_in_blob(t, blob, STUB_BUDGET);
    struct machine m = t->start;
    enum lookahead_end end = lookahead_run(&la, &m);
    return try_exit(t, &la, &m, end, false) ||
           (!aligned && try_java_caller(t, caller_above(w, sp + (words + 1) * WORD)));
}

static bool in_compiled(struct top *t, struct blob blob)
{
    struct walk *w = t->w;
    const struct hotspot *vm = w->namer.vm;
    const struct memory *mem = &w->namer.mem;
    uintptr_t pc = t->regs.pc;
    uintptr_t code = peek_address(mem, blob.address, vm->blob.code);
    uintptr_t complete = code + peek_signed(mem, blob.address, vm->blob.frame_complete);
    int64_t words = peek_signed(mem, blob.address, vm->blob.frame_words);

    /* A call to an interpreted method passes through a stub at the end of the caller's own code. */
    if (t->interrupted && t->regs.sp % STACK_ALIGNMENT != 0 && blob.kind == BLOB_NMETHOD &&
        pc >= blob.address + peek_field(mem, blob.address, vm->nmethod.stubs_offset))
        return try_java_caller(t, frameless_caller(t));

    /* An entry ends its range, so the instruction at pc belongs to the first entry above it. */
    struct pc_desc desc = { 0 };
    if (blob.kind == BLOB_NMETHOD)
        desc = nmethod_find_pc(vm, mem, blob.address, pc + t->interrupted);
    if (!add_site(w, blob.address, pc < complete ? (struct pc_desc){ 0 } : desc))
        return false;

    if (words <= 0)
        return in_stub(t, blob);
    uintptr_t entry = vm->nmethod.verified_entry.width
                          ? peek_field(mem, blob.address, vm->nmethod.verified_entry)
                          : code + peek_field(mem, blob.address, vm->nmethod.verified_entry_offset);
    if (pc <= entry && pc < complete)
        return try_java_caller(t, frameless_caller(t));
    return (pc < complete && in_prologue(t, blob, complete, words)) || in_body(t, blob, words);
}

/* While the interpreter builds a frame, the method is in rbx. */
static bool try_entering(struct top *t, struct regs caller)
{
    struct walk_progress before = t->w->at;
    if (t->interrupted)
        (void)add_method(t->w, t->start.reg[RBX], 0);
    if (try_java_caller(t, caller))
        return true;
    t->w->at = before;
    return false;
}

static bool in_interpreted(struct top *t)
{
    struct walk *w = t->w;
    const struct hotspot *vm = w->namer.vm;
    struct lookahead la =
        lookahead_in(t, vm->interpreter_low, vm->interpreter_high, INTERPRETER_BUDGET);
    la.stop_at_enter = true;
    struct machine m = t->start;
    enum lookahead_end end = lookahead_run(&la, &m);

    /* Before a frame is entered and after it is left, rbp belongs to some caller. */
    uintptr_t r13 = t->start.reg[R13];
    if (end == AHEAD_ENTER && !m.left_frame)
        return try_entering(t, (struct regs){ lookahead_load(&la, &m, m.reg[RSP] + WORD), r13,
                                              lookahead_load(&la, &m, m.reg[RSP]) });
    bool stays = end == AHEAD_RETURN && in_interpreter(vm, lookahead_load(&la, &m, m.reg[RSP]));
    if (!m.left_frame && !stays && try_exit(t, &la, &m, end, false))
        return true;

    struct regs regs = t->regs;
    if (regs.fp >= regs.sp && regs.sp > slot_address(regs.fp, slot_bcp(vm))) {
        struct regs caller = caller_above(w, slot_address(regs.fp, SLOT_RETURN + 1));
        caller.sp = regs.sp < regs.fp ? stack_word(w, slot_address(regs.fp, SLOT_SENDER_SP)) : r13;
        return try_entering(t, caller);
    }
    return add_interpreted(w, &regs, r13) && try_java_caller(t, regs);
}

/* With no whole stack, keeps the frames that passed their checks. One alone proves little. */
static void keep_best(struct top *t)
{
    struct walk *w = t->w;
    if (t->best.gained == 0 || (t->best.gained == 1 && t->best.from.chain.depth == 0))
        return;
    w->at = t->best.from;
    if (w->at.count)
        w->frames[w->at.count - 1] = t->best.top_frame;
    (void)walk_callers(w, t->best.regs, ARRIVAL_GUESSED, t->anchor);
}

enum walk_end walk_top(struct walk *w, struct regs regs, const void *ucontext, struct anchor anchor)
{
    struct top t = { .w = w, .regs = regs, .anchor = anchor, .interrupted = ucontext != NULL };
    if (ucontext)
        load_registers(&t.start, ucontext);
    t.start.pc = regs.pc;
    t.start.reg[RSP] = regs.sp;
    t.start.reg[RBP] = regs.fp;

    bool found;
    if (in_interpreter(w->namer.vm, regs.pc)) {
        found = in_interpreted(&t);
    } else {
        struct blob blob = code_cache_find(w->namer.vm, &w->namer.mem, regs.pc);
        if (blob_is_method(blob))
            found = in_compiled(&t, blob);
        else
            found = walk_push(w, stream_frame(STREAM_FRAME_STUB, regs.pc - !t.interrupted)) &&
                    blob.kind != BLOB_NONE && in_stub(&t, blob);
    }
    if (found)
        return t.end;
    keep_best(&t);
    if (w->at.count == 0)
        walk_push(w, stream_frame(STREAM_FRAME_STUB, regs.pc));
    return WALK_BROKEN;
}
