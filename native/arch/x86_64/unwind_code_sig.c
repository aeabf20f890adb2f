#include "native/unwind/code.h"

#include <string.h>

enum {
    LONGEST_INSTRUCTION = 16,
    LONGEST_PROLOGUE = 256,
    REGISTER_RSP = 4,
    MODRM_SUBTRACT_FROM_RSP = 0xec
};

/* The length of a ModRM byte, with the index byte and the displacement that it calls for. */
static size_t operand_length(const uint8_t *modrm)
{
    unsigned mode = modrm[0] >> 6;
    bool indexed = (modrm[0] & 7) == 4;
    unsigned base = (indexed ? modrm[1] : modrm[0]) & 7;
    if (mode == 3)
        return 1;
    return 1 + indexed + (mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0);
}

/* The size of the constant of an instruction that has a ModRM byte; -1 for any other. */
static int constant_length(uint8_t opcode)
{
    bool arithmetic = opcode < 0x40 && (opcode & 7) < 4;
    bool test_or_move = opcode >= 0x84 && opcode <= 0x8d;
    if (arithmetic || test_or_move || opcode == 0x63)
        return 0;
    if (opcode == 0x80 || opcode == 0x83 || opcode == 0xc1 || opcode == 0xc6)
        return 1;
    return opcode == 0x81 || opcode == 0xc7 ? 4 : -1;
}

struct instruction {
    size_t length; /* 0 for one that compilers do not put in prologues */
    int32_t growth;
    bool moves_rsp_otherwise;
};

static struct instruction decode(const uint8_t *code)
{
    size_t at = code[0] == 0x64; /* %fs, for the stack protector */
    uint8_t rex = (code[at] & 0xf0) == 0x40 ? code[at++] : 0;
    uint8_t opcode = code[at++];
    if ((opcode & 0xf8) == 0x50) /* push */
        return (struct instruction){ .length = at, .growth = sizeof(uintptr_t) };
    if ((opcode & 0xf8) == 0xb8) /* a constant into a register */
        return (struct instruction){ .length = at + (rex & 8 ? 8 : 4) };
    int constant = constant_length(opcode);
    if (constant < 0)
        return (struct instruction){ 0 };

    uint8_t modrm = code[at];
    struct instruction found = { .length = at + operand_length(code + at) + (size_t)constant };
    bool on_rsp = modrm >> 6 == 3 && (modrm & 7) == REGISTER_RSP && !(rex & 1);
    if (on_rsp && modrm == MODRM_SUBTRACT_FROM_RSP && opcode == 0x81)
        memcpy(&found.growth, code + at + 1, sizeof found.growth);
    else if (on_rsp && modrm == MODRM_SUBTRACT_FROM_RSP && opcode == 0x83)
        found.growth = code[at + 1] - (code[at + 1] & 0x80) * 2;
    else
        found.moves_rsp_otherwise = on_rsp;
    found.moves_rsp_otherwise |= found.growth < 0;
    return found;
}

bool code_stack_growth(const struct memory *mem, uintptr_t start, uintptr_t end, uintptr_t *growth)
{
    *growth = 0;
    for (uintptr_t at = start; at < min_u64(end, start + LONGEST_PROLOGUE);) {
        uint8_t code[LONGEST_INSTRUCTION];
        if (!memory_read(mem, at, code, sizeof code))
            return false;
        struct instruction next = decode(code);
        if (next.moves_rsp_otherwise)
            return false;
        if (next.length == 0)
            break;
        *growth += (uintptr_t)next.growth;
        at += next.length;
    }
    return true;
}

bool code_follows_call(const struct memory *mem, uintptr_t address)
{
    enum {
        DIRECT_LENGTH = 5,
        BEFORE = 7
    };
    uint8_t code[BEFORE + 1];
    if (!memory_read(mem, address - BEFORE, code, sizeof code))
        return false;
    if (code[BEFORE - DIRECT_LENGTH] == 0xe8)
        return true;
    for (size_t at = 0; at + 2 <= BEFORE; at++) {
        bool indirect = code[at] == 0xff && (code[at + 1] >> 3 & 7) == 2;
        if (indirect && at + 1 + operand_length(code + at + 1) == BEFORE)
            return true;
    }
    return false;
}
