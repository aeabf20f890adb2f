#include "native/unwind/build.h"

#include <dwarf.h>

enum {
    DWARF_RBP = 6,
    DWARF_RSP = 7,
    WORD = 8
};

static bool fits_offset(Dwarf_Word value)
{
    return (Dwarf_Sword)value == (int32_t)value;
}

/* Reads "register + offset", for the two registers that we follow. */
static bool read_base(const Dwarf_Op *op, bool *from_fp, int32_t *offset)
{
    Dwarf_Word number = op->atom == DW_OP_bregx ? op->number : (Dwarf_Word)op->atom - DW_OP_breg0;
    Dwarf_Word value = op->atom == DW_OP_bregx ? op->number2 : op->number;
    *from_fp = number == DWARF_RBP;
    *offset = (int32_t)value;
    return (number == DWARF_RBP || number == DWARF_RSP) && fits_offset(value);
}

/* The linker's expression: rsp + 8 + ((rip & 15) >= N) << 3. */
static bool is_plt_expression(const Dwarf_Op *ops, size_t count)
{
    return count == 9 && ops[1].atom == DW_OP_breg16 && ops[2].atom == DW_OP_lit15 &&
           ops[3].atom == DW_OP_and && ops[4].atom >= DW_OP_lit0 && ops[4].atom <= DW_OP_lit15 &&
           ops[5].atom == DW_OP_ge && ops[6].atom == DW_OP_lit3 && ops[7].atom == DW_OP_shl &&
           ops[8].atom == DW_OP_plus;
}

static enum cfa_rule read_cfa(Dwarf_Frame *frame, struct unwind_rule *rule)
{
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    bool from_fp = false;
    if (dwarf_frame_cfa(frame, &ops, &count) != 0 || count == 0 ||
        !read_base(&ops[0], &from_fp, &rule->cfa_offset))
        return CFA_UNSUPPORTED;
    if (count == 1)
        return from_fp ? CFA_FP : CFA_SP;
    if (!from_fp && is_plt_expression(ops, count)) {
        rule->extra = (uint16_t)(ops[4].atom - DW_OP_lit0);
        return CFA_PLT;
    }
    bool adds = count == 3 && ops[2].atom == DW_OP_plus_uconst && ops[2].number <= UINT16_MAX;
    if (ops[1].atom != DW_OP_deref || (count != 2 && !adds))
        return CFA_UNSUPPORTED;
    rule->extra = adds ? (uint16_t)ops[2].number : 0;
    return from_fp ? CFA_AT_FP : CFA_AT_SP;
}

/* Where a register is saved. FP_LOST stands for "undefined" too, which *undefined tells apart. */
static enum fp_rule read_saved(Dwarf_Frame *frame, int number, int32_t *offset, bool *undefined)
{
    Dwarf_Op storage[3];
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    bool from_fp = false;
    if (dwarf_frame_register(frame, number, storage, &ops, &count) != 0)
        return FP_LOST;
    *undefined = count == 0 && ops;
    if (count == 0)
        return ops ? FP_LOST : FP_SAME;
    if (count != 2 || ops[0].atom != DW_OP_call_frame_cfa)
        return FP_LOST;
    if (ops[1].atom == DW_OP_plus_uconst && fits_offset(ops[1].number)) {
        *offset = (int32_t)ops[1].number;
        return FP_AT_CFA;
    }
    return read_base(&ops[1], &from_fp, offset) && from_fp ? FP_AT_FP : FP_LOST;
}

struct unwind_rule unwind_rule_of(Dwarf_Frame *frame)
{
    bool signal = false;
    int return_register = dwarf_frame_info(frame, NULL, NULL, &signal);
    if (signal)
        return (struct unwind_rule){ .cfa = CFA_SIGNAL };
    int32_t return_offset = 0;
    bool undefined = false;
    if (read_saved(frame, return_register, &return_offset, &undefined) != FP_AT_CFA ||
        return_offset != -WORD)
        return (struct unwind_rule){ .cfa = undefined ? CFA_ROOT : CFA_UNSUPPORTED };

    struct unwind_rule rule = { 0 };
    rule.cfa = read_cfa(frame, &rule);
    if (rule.cfa == CFA_UNSUPPORTED)
        return (struct unwind_rule){ .cfa = CFA_UNSUPPORTED };
    rule.fp = read_saved(frame, DWARF_RBP, &rule.fp_offset, &undefined);
    /* At the `ret` of a function that realigned its stack, GCC leaves the old rule standing. */
    if (rule.fp == FP_AT_FP && rule.cfa == CFA_SP)
        rule.fp = FP_SAME;
    return rule;
}

struct unwind_rule unwind_rule_of_plt(bool lazy, uint64_t offset, uint64_t *end)
{
    enum {
        FIRST_PUSH_END = 6,
        FIRST_ENTRY_END = 16,
        PUSH_END = 11
    };
    *end = UINT64_MAX;
    if (!lazy)
        return (struct unwind_rule){ .cfa = CFA_SP, .cfa_offset = WORD };
    if (offset >= FIRST_ENTRY_END)
        return (struct unwind_rule){ .cfa = CFA_PLT, .cfa_offset = WORD, .extra = PUSH_END };
    *end = offset < FIRST_PUSH_END ? FIRST_PUSH_END : FIRST_ENTRY_END;
    return (struct unwind_rule){ .cfa = CFA_SP,
                                 .cfa_offset = (offset < FIRST_PUSH_END ? 2 : 3) * WORD };
}
