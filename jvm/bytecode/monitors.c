#include "jvm/bytecode/monitors.h"

#include "jvm/bytecode/method.h"

enum {
    OP_ATHROW = 191,
    OP_MONITORENTER = 194,
    OP_MONITOREXIT = 195,
};

static uint8_t take_opcode(struct byte_reader *code, uint32_t *pc)
{
    size_t length = instruction_length(*code, *pc);
    struct byte_reader instruction = bytes_take(code, length);
    *pc += (uint32_t)length;
    return (uint8_t)bytes_u1(&instruction);
}

/* Whether the code begins by throwing an exception that it has at hand. */
static bool rethrows(struct byte_reader code, uint32_t pc)
{
    enum {
        OP_ALOAD = 25,
        OP_ALOAD_0 = 42,
        OP_ALOAD_3 = 45,
    };
    uint8_t opcode = take_opcode(&code, &pc);
    if (opcode == OP_ALOAD || (opcode >= OP_ALOAD_0 && opcode <= OP_ALOAD_3))
        opcode = take_opcode(&code, &pc);
    return opcode == OP_ATHROW;
}

/*
 * A block has a monitorexit for each way out. Compilers put last the handler that releases the
 * monitor and throws again (JVMS 3.14), so that one marks the block's end.
 */
bool code_holds_monitor(struct byte_reader code, uint32_t position)
{
    uint32_t open = 0;
    for (uint32_t pc = 0; pc < position && !code.bad;) {
        uint8_t opcode = take_opcode(&code, &pc);
        if (opcode == OP_MONITORENTER)
            open++;
        else if (opcode == OP_MONITOREXIT && open && rethrows(code, pc))
            open--;
    }
    return open && !code.bad;
}
