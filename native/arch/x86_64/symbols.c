#include "native/elf/symbols.h"

#include <string.h>

static const uint8_t JUMP_THROUGH_SLOT[] = { 0xff, 0x25 }; /* jmp *offset(%rip) */

uint64_t plt_stub_slot(const uint8_t *code, size_t size, uint64_t address)
{
    static const uint8_t endbr64[] = { 0xf3, 0x0f, 0x1e, 0xfa };
    enum {
        BND_PREFIX = 0xf2
    };
    int32_t offset;
    size_t at =
        size > sizeof endbr64 && memcmp(code, endbr64, sizeof endbr64) == 0 ? sizeof endbr64 : 0;
    at += at < size && code[at] == BND_PREFIX;
    size_t end = at + sizeof JUMP_THROUGH_SLOT + sizeof offset;
    if (end > size || memcmp(code + at, JUMP_THROUGH_SLOT, sizeof JUMP_THROUGH_SLOT) != 0)
        return 0;
    memcpy(&offset, code + end - sizeof offset, sizeof offset);
    return address + end + (uint64_t)(int64_t)offset;
}

size_t plt_stub_size(const uint8_t *code, size_t size)
{
    /* Without lazy binding or branch tracking, a stub is the jump and two bytes of padding. */
    bool bare = size >= 8 && memcmp(code, JUMP_THROUGH_SLOT, sizeof JUMP_THROUGH_SLOT) == 0 &&
                code[6] == 0x66 && code[7] == 0x90;
    return bare ? 8 : 16;
}
