#include "tests/unit/saved_walk.h"

const char *const STEPPED_METHODS[STEPPED_DEPTH] = {
    "main",         "interpreted",         "compiled",    "inlined",
    "viaInterface", "interpretedAgain",    "callsNative", "viaJni",
    "calledBack",   "callsStubsAndThrows",
};

static const struct saved_process *walked;

struct saved_word *saved_word_at(struct saved_process *process, uintptr_t address)
{
    size_t i = hash_mix(0, address) % SAVED_MAX_WORDS;
    while (process->words[i].address && process->words[i].address != address)
        i = (i + 1) % SAVED_MAX_WORDS;
    return &process->words[i];
}

static struct walk_library find_library(struct walk *w, uintptr_t address)
{
    (void)w;
    for (size_t i = 0; i < walked->library_count; i++) {
        if (address >= walked->libraries[i].start && address < walked->libraries[i].end)
            return walked->libraries[i];
    }
    return (struct walk_library){ 0 };
}

enum walk_end saved_walk(struct saved_process *process, enum saved_line kind, struct walk *out)
{
    static uint64_t frames[SAVED_MAX_FRAMES];
    static struct names_scratch scratch;
    static struct precision precision = { .all = true };
    walked = process;
    process->names.precision = &precision;
    *out = (struct walk){ .namer = { &process->vm, { 0 }, &process->names, &scratch },
                          .thread = process->thread,
                          .stack_high = process->stack_high,
                          .max_depth = SAVED_MAX_FRAMES,
                          .library_at = find_library,
                          .frames = frames,
                          .capacity = SAVED_MAX_FRAMES };
    if (kind == SAVED_INTERRUPTED)
        return walk_interrupted(out, &process->context);
    /* The kernel does not tell a sleeper's frame pointer. */
    struct regs regs = context_regs(&process->context);
    regs.fp = 0;
    return walk_parked(out, &regs);
}
