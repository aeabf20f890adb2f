#include "native/arch/x86_64/decode.h"

#include <string.h>

/*
 * What follows each opcode: '.' nothing; 'm' ModRM; 'b' one byte; 'z' four bytes, or two with a
 * size prefix; 'B' and 'Z' ModRM and those; 'w' two bytes; 'q' eight; 'v' as many as the operand;
 * 'f' and 'F' ModRM, then 'b' or 'z' for `test` only; 'p' it is a prefix; 'x' not understood.
 */
static const char ONE_BYTE[] = "mmmmbzxxmmmmbzxx"
                               "mmmmbzxxmmmmbzxx"
                               "mmmmbzpxmmmmbzpx"
                               "mmmmbzpxmmmmbzpx"
                               "xxxxxxxxxxxxxxxx"
                               "................"
                               "xxxmppppzZbB...."
                               "bbbbbbbbbbbbbbbb"
                               "BZxBmmmmmmmmmmmm"
                               "..........x....."
                               "qqqq....bz......"
                               "bbbbbbbbvvvvvvvv"
                               "BBw.xxBZx.xx.bxx"
                               "mmmmxxx.mmmmmmmm"
                               "bbbbbbbbzzxb...."
                               "pxpp..fF......mm";

static const char AFTER_0F[] = "mmmmx.....x.xmxx"
                               "mmmmmmmmmmmmmmmm"
                               "mmmmxxxxmmmmmmmm"
                               "......x.xxxxxxxx"
                               "mmmmmmmmmmmmmmmm"
                               "mmmmmmmmmmmmmmmm"
                               "mmmmmmmmmmmmmmmm"
                               "BBBBmmm.mmmmmmmm"
                               "zzzzzzzzzzzzzzzz"
                               "mmmmmmmmmmmmmmmm"
                               "...mBmxx...mBmmm"
                               "mmmmmmmmmmBmmmmm"
                               "mmBmBBBm........"
                               "mmmmmmmmmmmmmmmm"
                               "mmmmmmmmmmmmmmmm"
                               "mmmmmmmmmmmmmmmm";

enum {
    REX_B = 1,
    REX_X = 2,
    REX_R = 4,
    REX_W = 8,
    SIZE_PREFIX = 0x66
};

static int32_t read_signed(const uint8_t **at, size_t size)
{
    int32_t value = 0;
    if (size == 1)
        value = **at < 0x80 ? **at : **at - 0x100;
    else if (size >= 4)
        memcpy(&value, *at, sizeof value);
    *at += size;
    return value;
}

static void read_modrm(const uint8_t **at, uint8_t rex, struct instruction *out)
{
    uint8_t modrm = *(*at)++;
    uint8_t mode = modrm >> 6;
    uint8_t base = modrm & 7;
    out->reg = (modrm >> 3 & 7) | (rex & REX_R ? 8 : 0);
    out->direct = mode == 3;
    if (!out->direct && base == 4) {
        uint8_t sib = *(*at)++;
        out->indexed = (sib >> 3 & 7) != 4 || rex & REX_X;
        base = sib & 7;
    }
    bool baseless = mode == 0 && base == 5;
    out->base = (int8_t)(baseless ? NO_REGISTER : base | (rex & REX_B ? 8 : 0));
    if (mode == 1 || mode == 2 || baseless)
        out->displacement = read_signed(at, mode == 1 ? 1 : 4);
}

/* Reads the opcode with its escapes, and returns what follows it. */
static char read_opcode(const uint8_t **at, struct instruction *out)
{
    uint8_t first = *(*at)++;
    int map = 0; /* 1 is 0F, 2 is 0F 38, 3 is 0F 3A */
    out->map = MAP_OTHER;
    if (first == 0xc5) {
        map = 1;
        *at += 1;
    } else if (first == 0xc4 || first == 0x62) {
        map = **at & 7;
        *at += first == 0xc4 ? 2 : 3;
    } else if (first != 0x0f) {
        out->map = MAP_ONE_BYTE;
        out->opcode = first;
        return ONE_BYTE[first];
    } else if (**at == 0x38 || **at == 0x3a) {
        map = *(*at)++ == 0x38 ? 2 : 3;
    } else {
        map = 1;
        out->map = MAP_0F;
    }
    out->opcode = *(*at)++;
    if (map == 1)
        return AFTER_0F[out->opcode];
    return "xxmBxmmx"[map];
}

static size_t immediate_size(char form, bool narrow, const struct instruction *in)
{
    size_t z = narrow && !in->wide ? 2 : 4;
    bool is_test = (in->reg & 7) < 2;
    switch (form) {
    case 'b':
    case 'B':
        return 1;
    case 'w':
        return 2;
    case 'z':
    case 'Z':
        return z;
    case 'q':
        return 8;
    case 'v':
        return in->wide ? 8 : z;
    case 'f':
        return is_test ? 1 : 0;
    case 'F':
        return is_test ? z : 0;
    default:
        return 0;
    }
}

bool decode_instruction(const uint8_t *code, struct instruction *out)
{
    *out = (struct instruction){ .base = NO_REGISTER };
    const uint8_t *at = code;
    bool narrow = false;
    while (ONE_BYTE[*at] == 'p' && at - code < MAX_INSTRUCTION_SIZE / 2)
        narrow |= *at++ == SIZE_PREFIX;
    uint8_t rex = (*at & 0xf0) == 0x40 ? *at++ : 0;
    out->wide = rex & REX_W;

    char form = read_opcode(&at, out);
    if (form == 'x' || form == 'p')
        return false;
    out->low_reg = (out->opcode & 7) | (rex & REX_B ? 8 : 0);
    if (form == 'm' || form == 'B' || form == 'Z' || form == 'f' || form == 'F')
        read_modrm(&at, rex, out);
    out->immediate = read_signed(&at, immediate_size(form, narrow, out));
    out->size = at - code;
    return out->size <= MAX_INSTRUCTION_SIZE;
}

bool decode_at(const struct memory *mem, uintptr_t pc, struct instruction *out)
{
    /* Most instructions fit in one word. */
    uintptr_t code[DECODE_BUFFER_SIZE / sizeof(uintptr_t)] = { 0 };
    if (!memory_word(mem, pc, &code[0]))
        return false;
    if (decode_instruction((const uint8_t *)code, out) && out->size <= sizeof code[0])
        return true;
    return memory_word(mem, pc + sizeof code[0], &code[1]) &&
           decode_instruction((const uint8_t *)code, out);
}
