/* The walk over complete frames. Each step checks its frame, so a wrong start soon fails. */
#include "jvm/walk/arch/x86_64/frames.h"

enum {
    MAX_JAVA_CODE_SIZE = 65535,
    MAX_DEOPTIMIZED_FRAMES = 256
};

static const struct anchor NO_ANCHOR;

uintptr_t stack_word(struct walk *w, uintptr_t address)
{
    if (address >= w->stack_high || address < 0x10000 || address % WORD != 0)
        return 0;
    return peek(&w->namer.mem, address);
}

/* A stack word that says which frame this is. */
static uintptr_t telling_word(struct walk *w, uintptr_t address)
{
    uintptr_t value = stack_word(w, address);
    struct trail *trail = w->trail;
    if (trail) {
        if (trail->count < trail->capacity)
            trail->addresses[trail->count] = address;
        trail->count++;
        trail->hash = hash_mix(trail->hash, value);
    }
    return value;
}

struct regs caller_above(struct walk *w, uintptr_t end)
{
    return (struct regs){ telling_word(w, end - WORD), end, stack_word(w, end - 2 * WORD) };
}

static struct anchor read_anchor(const struct hotspot *vm, const struct memory *mem, uintptr_t at)
{
    return (struct anchor){ peek_field(mem, at, vm->anchor.sp), peek_field(mem, at, vm->anchor.pc),
                            peek_field(mem, at, vm->anchor.fp) };
}

struct anchor thread_anchor(const struct hotspot *vm, const struct memory *mem, uintptr_t thread)
{
    if (!thread || vm->support < SUPPORT_WALKING)
        return NO_ANCHOR;
    return read_anchor(vm, mem, thread + vm->thread.anchor.offset);
}

static bool holds_bcp(const struct method_info *info, uintptr_t bcp)
{
    return bcp >= info->code && bcp <= info->code + info->code_size;
}

static bool add_named(struct walk *w, uintptr_t method, const struct method_info *info, int64_t bci)
{
    w->at.chain = chain_join(w->at.chain, chain_of(method));
    w->at.last_method = method;
    w->at.last_nmethod = 0;
    return walk_push(w, stream_java_frame(STREAM_FRAME_INTERPRETED, info->id, bci));
}

bool add_method(struct walk *w, uintptr_t method, uintptr_t bcp)
{
    struct method_info info;
    return names_method(&w->namer, method, &info) &&
           add_named(w, method, &info, holds_bcp(&info, bcp) ? (int64_t)(bcp - info.code) : -1);
}

bool add_interpreted(struct walk *w, struct regs *regs, uintptr_t live_bcp)
{
    const struct hotspot *vm = w->namer.vm;
    uintptr_t fp = regs->fp;
    if (fp < regs->sp || fp >= w->stack_high)
        return false;

    uintptr_t method = telling_word(w, slot_address(fp, SLOT_METHOD));
    uintptr_t bcp = telling_word(w, slot_address(fp, slot_bcp(vm)));
    uintptr_t sender_sp = stack_word(w, slot_address(fp, SLOT_SENDER_SP));
    struct method_info info;
    if (sender_sp <= fp || !names_method(&w->namer, method, &info))
        return false;

    /* During a collection, JDK 8 keeps an index in place of the pointer. */
    if (vm->version == 8 && bcp <= MAX_JAVA_CODE_SIZE)
        bcp += info.code;
    if (!info.is_native && !holds_bcp(&info, bcp))
        return false;
    if (holds_bcp(&info, live_bcp))
        bcp = live_bcp;

    *regs = caller_above(w, slot_address(fp, SLOT_RETURN + 1));
    /* An interpreted caller needs only an sp below its own frame, and a compiled one its own. */
    if (!in_interpreter(vm, regs->pc))
        regs->sp = sender_sp;
    return add_named(w, method, &info, info.is_native ? -1 : (int64_t)(bcp - info.code));
}

static bool add_known_site(struct walk *w, uintptr_t nmethod, const struct site *site)
{
    if (w->at.chain.depth == 0) {
        w->at.first = site->chain;
        w->at.first_nmethod = w->at.count > 0 ? nmethod : 0;
    }
    w->at.chain = chain_join(w->at.chain, site->chain);
    w->at.last_nmethod = nmethod;
    return walk_push(w, stream_frame(STREAM_FRAME_SITE, site->id));
}

bool add_site(struct walk *w, uintptr_t nmethod, struct pc_desc desc)
{
    struct site site;
    return names_site(&w->namer, nmethod, desc, &site) && add_known_site(w, nmethod, &site);
}

static bool follows_call(const struct memory *mem, uintptr_t pc)
{
    uint64_t before = peek(mem, pc - WORD);
    bool direct = (before >> 24 & 0xff) == 0xe8;
    bool through_register = (before >> 48 & 0xf8ff) == 0xd0ff;
    return direct || through_register;
}

/* Deoptimization points a frame's return address at a handler, and saves the real one. */
static uintptr_t original_pc(struct walk *w, uintptr_t nmethod, const struct regs *regs)
{
    const struct hotspot *vm = w->namer.vm;
    const struct memory *mem = &w->namer.mem;
    if (regs->pc != peek_address(mem, nmethod, vm->nmethod.deopt_handler) &&
        regs->pc != peek_address(mem, nmethod, vm->nmethod.deopt_mh_handler))
        return regs->pc;
    return stack_word(w, regs->sp + peek_signed(mem, nmethod, vm->nmethod.original_pc));
}

/* The last compiled frame that was known already. The deepest stacks repeat one, by recursion. */
struct known_frame {
    uintptr_t pc, nmethod, size;
    struct site site;
};

static bool add_known_frame(struct walk *w, const struct known_frame *known, struct regs *regs)
{
    if (!add_known_site(w, known->nmethod, &known->site))
        return false;
    *regs = caller_above(w, regs->sp + known->size);
    return code_heap_of(w->namer.vm, regs->pc);
}

static bool add_new_compiled(struct walk *w, struct blob blob, const struct regs *regs,
                             enum arrival arrival)
{
    const struct namer *n = &w->namer;
    uintptr_t pc = blob.kind == BLOB_NMETHOD ? original_pc(w, blob.address, regs) : regs->pc;
    struct pc_desc desc = { 0 };
    if (blob.kind == BLOB_NMETHOD)
        desc = nmethod_find_pc(n->vm, &n->mem, blob.address, pc);
    /* Calls that cannot reach a safepoint have no entry of their own. */
    bool is_return = pc != 0 && (desc.pc == pc || follows_call(&n->mem, pc));
    /* Without an entry for each instruction, the next one may be of quite another method. */
    if (desc.pc != pc && !names_is_precise(n, blob.address))
        desc = (struct pc_desc){ 0 };
    return (is_return || arrival == ARRIVAL_TRUSTED) && add_site(w, blob.address, desc);
}

/* While the JVM fills in the interpreted frames that replace a compiled one, they hold nothing
 * but their links. */
static void skip_unfilled_frames(struct walk *w, struct regs *regs)
{
    const struct hotspot *vm = w->namer.vm;
    uintptr_t plan = w->thread ? peek_field(&w->namer.mem, w->thread, vm->thread.deoptimizing) : 0;
    uint64_t count = plan ? peek_field(&w->namer.mem, plan, vm->deoptimized_frames) : 0;
    for (count = min_u64(count, MAX_DEOPTIMIZED_FRAMES); count > 0; count--) {
        uintptr_t fp = regs->fp;
        if (!in_interpreter(vm, regs->pc) || fp < regs->sp)
            return;
        *regs = caller_above(w, slot_address(fp, SLOT_RETURN + 1));
        if (!in_interpreter(vm, regs->pc))
            regs->sp = stack_word(w, slot_address(fp, SLOT_SENDER_SP));
    }
}

/* The thawed part of a virtual thread's stack returns to a stub that thaws more. It begins by
 * loading sp from the thread: mov rsp, [r15 + offset]. */
static bool is_return_barrier(const struct walk *w, uintptr_t pc)
{
    return (peek(&w->namer.mem, pc) & 0xffffff) == 0xa78b49;
}

static bool add_generated(struct walk *w, struct regs *regs, enum arrival arrival,
                          struct known_frame *known)
{
    const struct hotspot *vm = w->namer.vm;
    if (regs->pc == known->pc)
        return add_known_frame(w, known, regs);
    if (in_interpreter(vm, regs->pc))
        return add_interpreted(w, regs, 0);

    /* A stub with no frame is never a caller. */
    struct blob blob = code_cache_find(vm, &w->namer.mem, regs->pc);
    int64_t words =
        blob.address ? peek_signed(&w->namer.mem, blob.address, vm->blob.frame_words) : 0;
    uintptr_t end = blob.kind == BLOB_UPCALL ? regs->fp + 2 * WORD : regs->sp + words * WORD;
    if (blob.kind == BLOB_NONE || end <= regs->sp) {
        w->met_frozen |= blob.kind == BLOB_STUB && is_return_barrier(w, regs->pc);
        return false;
    }

    struct site site;
    if (blob_is_method(blob) && names_known_site(&w->namer, blob.address, regs->pc, &site)) {
        *known = (struct known_frame){ regs->pc, blob.address, end - regs->sp, site };
        return add_known_frame(w, known, regs);
    }
    if (blob_is_method(blob) ? !add_new_compiled(w, blob, regs, arrival)
                             : !walk_push(w, stream_frame(STREAM_FRAME_STUB, regs->pc - 1)))
        return false;
    *regs = caller_above(w, end);
    if (blob.kind == BLOB_DEOPTIMIZATION)
        skip_unfilled_frames(w, regs);
    /* Only a stub returns to native code. */
    return !blob_is_method(blob) || code_heap_of(vm, regs->pc);
}

static struct regs anchor_regs(struct walk *w, struct anchor anchor)
{
    return (struct regs){ anchor.pc ? anchor.pc : telling_word(w, anchor.sp - WORD), anchor.sp,
                          anchor.fp };
}

/* Native frames that could not be walked are shown as a gap. */
static bool push_gap(struct walk *w)
{
    return walk_push(w, stream_frame(STREAM_FRAME_NATIVE, 0));
}

/* At the stub through which native code calls Java. Gives the anchor of the Java frames below. */
static bool read_entry_frame(struct walk *w, struct regs *regs, struct anchor *below)
{
    const struct hotspot *vm = w->namer.vm;
    uintptr_t wrapper = stack_word(w, slot_address(regs->fp, vm->call_wrapper_slot));
    if (regs->fp < regs->sp || wrapper <= regs->fp || wrapper >= w->stack_high)
        return false;
    *below = read_anchor(vm, &w->namer.mem, wrapper + vm->anchor.in_call_wrapper.offset);
    *regs = caller_above(w, slot_address(regs->fp, SLOT_RETURN + 1));
    return regs->pc != 0 && !code_heap_of(vm, regs->pc) && (!below->sp || below->sp > wrapper);
}

enum walk_end walk_callers(struct walk *w, struct regs regs, enum arrival arrival,
                           struct anchor anchor)
{
    const struct hotspot *vm = w->namer.vm;
    struct known_frame known = { 0 };
    while (w->at.count < w->capacity) {
        if (regs.pc == vm->call_stub_return) {
            if (!read_entry_frame(w, &regs, &anchor))
                return WALK_BROKEN;
            if (!anchor.sp)
                return WALK_WHOLE;
        }
        if (code_heap_of(vm, regs.pc)) {
            if (w->at.chain.depth >= w->max_depth)
                return WALK_TOO_DEEP;
            bool is_interpreted = in_interpreter(vm, regs.pc);
            if (!add_generated(w, &regs, arrival, &known) ||
                (is_interpreted && !code_heap_of(vm, regs.pc)))
                return WALK_BROKEN;
            arrival = ARRIVAL_GUESSED;
            continue;
        }

        /* A guess that points to no code at all is not mended by an anchor. */
        uint32_t count = w->at.count;
        bool anchored = anchor.sp >= regs.sp;
        enum native_end end = w->native(w, &regs, false);
        if (w->at.count == count || (end == NATIVE_LOST && !anchored))
            return WALK_BROKEN;
        if (anchored) {
            if (end != NATIVE_AT_GENERATED)
                push_gap(w);
            regs = anchor_regs(w, anchor);
            anchor = NO_ANCHOR;
            arrival = ARRIVAL_TRUSTED;
        } else if (end == NATIVE_AT_ROOT) {
            return WALK_WHOLE;
        }
    }
    return WALK_TOO_DEEP;
}

static enum walk_end walk_anchored(struct walk *w, struct anchor anchor)
{
    struct regs regs = anchor_regs(w, anchor);
    if (!code_heap_of(w->namer.vm, regs.pc))
        return WALK_BROKEN;
    return walk_callers(w, regs, ARRIVAL_TRUSTED, NO_ANCHOR);
}

static enum walk_end walk_from_native(struct walk *w, struct regs regs, struct anchor anchor)
{
    enum native_end end = w->native(w, &regs, true);
    if (end != NATIVE_AT_GENERATED) {
        if (!anchor.sp)
            return end == NATIVE_AT_ROOT ? WALK_WHOLE : WALK_BROKEN;
        push_gap(w);
        return walk_anchored(w, anchor);
    }
    if (anchor.sp) {
        struct walk_progress before = w->at;
        enum walk_end anchored = walk_anchored(w, anchor);
        /* Frames that passed their checks are worth more than a second try. */
        if (anchored != WALK_BROKEN || w->at.chain.depth > before.chain.depth)
            return anchored;
        w->at = before;
    }
    return walk_top(w, regs, NULL, anchor);
}

enum walk_end walk_interrupted(struct walk *w, const void *ucontext)
{
    struct regs regs = context_regs(ucontext);
    struct anchor anchor = thread_anchor(w->namer.vm, &w->namer.mem, w->thread);
    if (!code_heap_of(w->namer.vm, regs.pc))
        return walk_from_native(w, regs, anchor);

    struct walk_progress before = w->at;
    enum walk_end end = walk_top(w, regs, ucontext, anchor);
    if (end != WALK_BROKEN || !anchor.sp || w->at.chain.depth > 1)
        return end;
    w->at = before;
    return walk_anchored(w, anchor);
}

enum walk_end walk_parked(struct walk *w, const struct regs *regs)
{
    struct anchor anchor = thread_anchor(w->namer.vm, &w->namer.mem, w->thread);
    if (regs)
        return walk_from_native(w, *regs, anchor);
    return anchor.sp ? walk_anchored(w, anchor) : WALK_WHOLE;
}
