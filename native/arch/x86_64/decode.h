/* Splits x86-64 machine code into instructions. The encodings are in Intel's manual, volume 2. */
#pragma once

#include "common/memory.h"

enum {
    MAX_INSTRUCTION_SIZE = 15,
    DECODE_BUFFER_SIZE = 32,
};

/* As instructions number them. */
enum {
    NO_REGISTER = -1,
    RAX,
    RCX,
    RDX,
    RBX,
    RSP,
    RBP,
    RSI,
    RDI,
    R13 = 13,
    R15 = 15,
    REGISTER_COUNT
};

enum {
    OP_PUSH = 0x50, /* plus the register */
    OP_POP = 0x58,
    OP_GROUP_1 = 0x81, /* arithmetic with a constant */
    OP_GROUP_1_SHORT = 0x83,
    OP_STORE = 0x89, /* mov from `reg` */
    OP_LOAD = 0x8b,  /* mov to `reg` */
    OP_LEA = 0x8d,
    OP_NOP = 0x90,
    OP_RET = 0xc3,
    OP_CALL = 0xe8,
    OP_GROUP_5 = 0xff,
    OP_0F_SYSCALL = 0x05,
    OP_0F_ENDBR = 0x1e,
};

/* The operations of a group of instructions that share an opcode. */
enum {
    GROUP_1_ADD = 0,
    GROUP_1_AND = 4,
    GROUP_1_SUB = 5,
    GROUP_1_CMP = 7,
    GROUP_5_CALL = 2,
    GROUP_5_JUMP = 4,
    GROUP_5_PUSH = 6,
};

enum opcode_map {
    MAP_ONE_BYTE,
    MAP_0F,
    MAP_OTHER
};

struct instruction {
    uint8_t size;
    uint8_t map; /* enum opcode_map; vector instructions are MAP_OTHER */
    uint8_t opcode;
    bool wide;       /* 64-bit operands */
    uint8_t low_reg; /* the register in the opcode's low bits, as for push and pop */
    /* From the ModRM byte. `reg` is a register or, in its low three bits, more of the opcode. */
    uint8_t reg;
    bool direct;  /* the other operand is the register `base` itself, not memory */
    bool indexed; /* the address has an index register too */
    int8_t base;  /* NO_REGISTER for an absolute address, or one relative to the pc */
    int32_t displacement;
    int32_t immediate; /* also a branch's distance */
};

/* `code` must have DECODE_BUFFER_SIZE readable bytes. False for what is not understood. */
SIGNAL_SAFE bool decode_instruction(const uint8_t *code, struct instruction *out);
/* The same for code that may not be readable. */
SIGNAL_SAFE bool decode_at(const struct memory *mem, uintptr_t pc, struct instruction *out);

static inline bool has_opcode(const struct instruction *in, uint8_t opcode)
{
    return in->map == MAP_ONE_BYTE && in->opcode == opcode;
}

static inline int operation_of(const struct instruction *in)
{
    return in->reg & 7;
}

static inline bool is_push(const struct instruction *in)
{
    return in->map == MAP_ONE_BYTE && (in->opcode & ~7) == OP_PUSH;
}

static inline bool is_pop(const struct instruction *in)
{
    return in->map == MAP_ONE_BYTE && (in->opcode & ~7) == OP_POP;
}

static inline bool has_constant_operand(const struct instruction *in)
{
    return has_opcode(in, OP_GROUP_1) || has_opcode(in, OP_GROUP_1_SHORT);
}

static inline bool is_endbr(const struct instruction *in)
{
    return in->map == MAP_0F && in->opcode == OP_0F_ENDBR;
}

/* mov %rsp,%rbp, in GCC's encoding or in HotSpot's. */
static inline bool sets_frame_pointer(const struct instruction *in)
{
    return in->direct && ((has_opcode(in, OP_STORE) && in->reg == RSP && in->base == RBP) ||
                          (has_opcode(in, OP_LOAD) && in->reg == RBP && in->base == RSP));
}
