/* Splits x86-64 machine code into instructions. */
#pragma once

#include "common/base.h"

enum {
    MAX_INSTRUCTION_SIZE = 15,
    NO_REGISTER = -1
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

/* `code` must have 2 * MAX_INSTRUCTION_SIZE readable bytes. False for what is not understood. */
SIGNAL_SAFE bool decode_instruction(const uint8_t *code, struct instruction *out);
