#include "native/unwind/unwind.h"

#include "native/unwind/code.h"
#include "native/unwind/table.h"

#include <ucontext.h>

enum {
    WORD = sizeof(uintptr_t),
    RED_ZONE = 128,
    PLT_ENTRY_SIZE = 16,
    STACK_ALIGNMENT = 16,
    LONGEST_SEARCH = 4096
};

/* Machine code, as the low bytes of a word. */
enum {
    CODE_RET = 0xc3,
    CODE_CALL = 0xe8,
    CODE_MOV_RSP_RBP = 0xe58948
};
#define CODE_ENDBR64 UINT32_C(0xfa1e0ff3)
#define CODE_PROLOGUE UINT32_C(0xe5894855) /* push %rbp; mov %rsp,%rbp */

static const struct unwind_rule BY_FRAME_POINTER = { 2 * WORD, -2 * WORD, CFA_FP, FP_AT_CFA, 0 };
static const struct unwind_rule NOTHING_PUSHED = { WORD, 0, CFA_SP, FP_SAME, 0 };
static const struct unwind_rule ONLY_FP_PUSHED = { 2 * WORD, 0, CFA_SP, FP_SAME, 0 };

/* The rule for a file address. Every number in the table is checked before it is used. */
static struct unwind_rule find_rule(const struct unwind_table *table, uint64_t address)
{
    const struct unwind_rule none = { 0 };
    if (!table || !table->data || table->size < sizeof(struct unwind_header))
        return none;
    const struct unwind_header header = *(const struct unwind_header *)table->data;
    uint64_t needed = sizeof header + (uint64_t)header.rule_count * sizeof none +
                      ((uint64_t)header.bucket_count + 1 + header.row_count) * sizeof(uint32_t);
    uint64_t offset = address - header.base;
    uint64_t bucket = offset >> UNWIND_BUCKET_BITS;
    if (header.magic != UNWIND_MAGIC || needed > table->size || bucket >= header.bucket_count)
        return none;

    const struct unwind_rule *rules = (const void *)((const char *)table->data + sizeof header);
    const uint32_t *index = (const void *)(rules + header.rule_count);
    const uint32_t *rows = index + header.bucket_count + 1;
    const uint32_t rule_mask = (UINT32_C(1) << UNWIND_RULE_BITS) - 1;
    uint32_t key = (uint32_t)offset << UNWIND_RULE_BITS | rule_mask;
    uint32_t low = index[bucket];
    uint32_t high = index[bucket + 1];
    if (low > high || high > header.row_count)
        return none;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        bool below = rows[middle] <= key;
        low = below ? middle + 1 : low;
        high = below ? high : middle;
    }
    uint32_t rule = low > 0 ? rows[low - 1] & rule_mask : header.rule_count;
    return rule < header.rule_count ? rules[rule] : none;
}

/* Whether the word at sp returns from a direct call to code without rules just before the pc. */
static bool is_frameless_leaf(const struct unwind_table *table, uintptr_t bias,
                              const struct memory *mem, const struct regs *regs)
{
    uintptr_t return_address;
    uintptr_t code;
    if (!memory_word(mem, regs->sp, &return_address) ||
        find_rule(table, return_address - 1 - bias).cfa == CFA_NO_RULE ||
        !memory_word(mem, return_address - WORD, &code) || (uint8_t)(code >> 24) != CODE_CALL)
        return false;
    uintptr_t target = return_address + (uintptr_t)(intptr_t)(int32_t)(code >> 32);
    return regs->pc - target < LONGEST_SEARCH && find_rule(table, target - bias).cfa == CFA_NO_RULE;
}

/* Code without rules may be stopped before it has made its frame, or after it has left it. */
static struct unwind_rule rule_from_code(const struct unwind_table *table, uintptr_t bias,
                                         const struct memory *mem, const struct regs *regs)
{
    uintptr_t code;
    if (!memory_word(mem, regs->pc, &code))
        return BY_FRAME_POINTER;
    if ((uint32_t)code == CODE_ENDBR64)
        code >>= 32;
    if ((uint8_t)code == CODE_RET || (uint32_t)code == CODE_PROLOGUE)
        return NOTHING_PUSHED;
    if ((code & 0xffffff) == CODE_MOV_RSP_RBP)
        return ONLY_FP_PUSHED;
    return is_frameless_leaf(table, bias, mem, regs) ? NOTHING_PUSHED : BY_FRAME_POINTER;
}

/*
 * The frame pointer of a function whose callees never saved it, as when it calls read(): its
 * prologue says how large the frame is, and a return address must lie above that. 0 when unsure.
 */
static uintptr_t fp_from_prologue(const struct unwind_table *table, uintptr_t bias,
                                  const struct memory *mem, const struct regs *regs)
{
    uintptr_t body = regs->pc; /* goes back to just after `mov %rsp,%rbp` */
    for (;; body--) {
        struct unwind_rule rule = find_rule(table, body - 1 - bias);
        if (rule.cfa == CFA_SP && rule.cfa_offset == 2 * WORD)
            break;
        if ((rule.cfa != CFA_SP && rule.cfa != CFA_FP) || regs->pc - body > LONGEST_SEARCH)
            return 0;
    }
    uintptr_t growth;
    uintptr_t return_address;
    if (!code_stack_growth(mem, body, regs->pc, &growth))
        return 0;
    uintptr_t fp = regs->sp + growth;
    bool proven = fp % STACK_ALIGNMENT == 0 && memory_word(mem, fp + WORD, &return_address) &&
                  code_follows_call(mem, return_address);
    return proven ? fp : 0;
}

static enum unwind_status step_signal_frame(const struct memory *mem, struct regs *regs)
{
    uintptr_t saved = regs->sp + offsetof(ucontext_t, uc_mcontext.gregs);
    struct regs interrupted;
    if (!memory_word(mem, saved + REG_RIP * sizeof(greg_t), &interrupted.pc) ||
        !memory_word(mem, saved + REG_RSP * sizeof(greg_t), &interrupted.sp) ||
        !memory_word(mem, saved + REG_RBP * sizeof(greg_t), &interrupted.fp))
        return UNWIND_FAILED;
    *regs = interrupted;
    return UNWIND_INTERRUPTED;
}

/* 0 when it cannot be known. */
static uintptr_t frame_address(const struct unwind_rule *rule, const struct memory *mem,
                               const struct regs *regs)
{
    uintptr_t offset = (uintptr_t)(intptr_t)rule->cfa_offset;
    uintptr_t word;
    switch (rule->cfa) {
    case CFA_SP:
        return regs->sp + offset;
    case CFA_FP:
        return regs->fp >= regs->sp ? regs->fp + offset : 0;
    case CFA_AT_SP:
        return memory_word(mem, regs->sp + offset, &word) ? word + rule->extra : 0;
    case CFA_AT_FP:
        return regs->fp >= regs->sp && memory_word(mem, regs->fp + offset, &word)
                   ? word + rule->extra
                   : 0;
    case CFA_PLT:
        return regs->sp + offset + (regs->pc % PLT_ENTRY_SIZE >= rule->extra ? WORD : 0);
    default:
        return 0;
    }
}

static uintptr_t callers_fp(const struct unwind_rule *rule, const struct memory *mem,
                            const struct regs *regs, uintptr_t cfa)
{
    if (rule->fp == FP_SAME)
        return regs->fp;
    if (rule->fp != FP_AT_CFA && rule->fp != FP_AT_FP)
        return 0;
    /* An epilogue's rules still name the slot after the pop. No signal overwrites the red zone. */
    uintptr_t slot =
        (rule->fp == FP_AT_CFA ? cfa : regs->fp) + (uintptr_t)(intptr_t)rule->fp_offset;
    uintptr_t fp = 0;
    if (slot + RED_ZONE >= regs->sp)
        (void)memory_word(mem, slot, &fp);
    return fp;
}

enum unwind_status unwind_step(const struct unwind_table *table, uintptr_t bias,
                               const struct memory *mem, bool interrupted, struct regs *regs)
{
    /* A call may be its function's last instruction, so a return address looks one byte back. */
    struct unwind_rule rule = find_rule(table, regs->pc - bias - !interrupted);
    if (rule.cfa == CFA_NO_RULE)
        rule = interrupted ? rule_from_code(table, bias, mem, regs) : BY_FRAME_POINTER;
    if (rule.cfa == CFA_ROOT)
        return UNWIND_ROOT;
    if (rule.cfa == CFA_SIGNAL)
        return step_signal_frame(mem, regs);
    if (rule.cfa == CFA_FP && regs->fp == 0)
        regs->fp = fp_from_prologue(table, bias, mem, regs);

    uintptr_t cfa = frame_address(&rule, mem, regs);
    uintptr_t pc;
    if (cfa <= regs->sp || cfa % WORD != 0 || !memory_word(mem, cfa - WORD, &pc) || pc == 0)
        return UNWIND_FAILED;
    *regs = (struct regs){ .pc = pc, .sp = cfa, .fp = callers_fp(&rule, mem, regs, cfa) };
    return UNWIND_CALLER;
}
