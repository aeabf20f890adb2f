#include "jvm/bytecode/call_paths.h"

#include "jvm/bytecode/method.h"

#include <errno.h>
#include <stdlib.h>

/* JVMS 6.5 */
enum {
    IFEQ = 153,
    GOTO = 167,
    JSR = 168,
    RET = 169,
    TABLESWITCH = 170,
    LOOKUPSWITCH = 171,
    IRETURN = 172,
    RETURN = 177,
    INVOKEVIRTUAL = 182,
    INVOKEINTERFACE = 185,
    ATHROW = 191,
    IFNULL = 198,
    IFNONNULL = 199,
    GOTO_W = 200,
};

/* The least numbers of calls before an instruction, and from it on. */
struct distance {
    uint32_t from_entry, to_return;
};

struct paths {
    struct byte_reader code;
    struct distance *at; /* by pc */
    bool changed;
};

static bool is_call(uint32_t opcode)
{
    return opcode >= INVOKEVIRTUAL && opcode <= INVOKEINTERFACE;
}

static void lower(struct paths *p, uint32_t *distance, uint32_t value)
{
    if (value < *distance) {
        *distance = value;
        p->changed = true;
    }
}

static void follow(struct paths *p, uint32_t pc, int64_t offset)
{
    uint64_t next = (uint64_t)(pc + offset);
    if (next >= p->code.left)
        return;
    uint32_t calls = is_call(p->code.at[pc]);
    lower(p, &p->at[next].from_entry, p->at[pc].from_entry + calls);
    lower(p, &p->at[pc].to_return, p->at[next].to_return + calls);
}

static void follow_switch(struct paths *p, uint32_t pc, struct byte_reader operands)
{
    bool has_keys = p->code.at[pc] == LOOKUPSWITCH;
    bytes_take(&operands, 3 - pc % 4);
    follow(p, pc, (int32_t)bytes_u4(&operands));
    bytes_take(&operands, has_keys ? 4 : 8);
    while (operands.left >= 4) {
        bytes_take(&operands, has_keys ? 4 : 0);
        follow(p, pc, (int32_t)bytes_u4(&operands));
    }
}

static void follow_instruction(struct paths *p, uint32_t pc, struct byte_reader instruction)
{
    size_t length = instruction.left;
    uint32_t opcode = bytes_u1(&instruction);
    if (opcode >= IRETURN && opcode <= RETURN) {
        lower(p, &p->at[pc].to_return, 0);
    } else if (opcode == TABLESWITCH || opcode == LOOKUPSWITCH) {
        follow_switch(p, pc, instruction);
    } else if (opcode == GOTO_W) {
        follow(p, pc, (int32_t)bytes_u4(&instruction));
    } else if (opcode != ATHROW && opcode != RET) {
        if ((opcode >= IFEQ && opcode <= JSR) || opcode == IFNULL || opcode == IFNONNULL)
            follow(p, pc, (int16_t)bytes_u2(&instruction));
        if (opcode != GOTO)
            follow(p, pc, (int64_t)length);
    }
}

typedef ARRAY_OF(uint32_t) pc_list;

static int list_instructions(struct byte_reader code, pc_list *starts)
{
    for (size_t size = code.left; code.left > 0 && !code.bad;) {
        uint32_t pc = (uint32_t)(size - code.left);
        if (!ARRAY_PUSH(*starts, pc))
            return -ENOMEM;
        bytes_take(&code, instruction_length(code, pc));
    }
    return code.bad || starts->count == 0 ? -EINVAL : 0;
}

/* Going through the code in both directions by turns settles most methods in a few rounds. */
static void measure(struct paths *p, const pc_list *starts)
{
    for (size_t pc = 0; pc < p->code.left; pc++)
        p->at[pc] = (struct distance){ pc == 0 ? 0 : NO_PATH, NO_PATH };
    for (p->changed = true; p->changed;) {
        p->changed = false;
        for (size_t step = 0; step < 2 * starts->count; step++) {
            size_t i = step < starts->count ? step : 2 * starts->count - 1 - step;
            uint32_t pc = starts->items[i];
            size_t end = i + 1 < starts->count ? starts->items[i + 1] : p->code.left;
            follow_instruction(p, pc, (struct byte_reader){ p->code.at + pc, end - pc, false });
        }
    }
}

int call_paths_visit(struct byte_reader code, call_visitor *visit, void *context)
{
    pc_list starts = { 0 };
    struct paths p = { .code = code };
    int rc = list_instructions(code, &starts);
    if (rc == 0 && !(p.at = calloc(code.left, sizeof *p.at)))
        rc = -ENOMEM;
    if (rc == 0) {
        measure(&p, &starts);
        for (size_t i = 0; visit && i < starts.count; i++) {
            const uint8_t *instruction = code.at + starts.items[i];
            struct distance distance = p.at[starts.items[i]];
            if (is_call(instruction[0]))
                visit(context, (uint32_t)instruction[1] << 8 | instruction[2],
                      (uint32_t)min_u64(distance.from_entry + distance.to_return, NO_PATH));
        }
        rc = (int)p.at[0].to_return;
    }
    free(p.at);
    free(starts.items);
    return rc;
}
