#include "jvm/bytecode/method.h"

#include "jvm/bytecode/stack_map.h"
#include "jvm/bytecode/tables.h"

#include <stdlib.h>
#include <string.h>

enum {
    OP_NOP = 0,
    OP_ACONST_NULL = 1,
    OP_ICONST_0 = 3,
    OP_SIPUSH = 17,
    OP_ILOAD = 21,
    OP_LLOAD = 22,
    OP_ALOAD = 25,
    OP_LSTORE = 55,
    OP_DUP = 89,
    OP_IINC = 132,
    OP_IFEQ = 153,
    OP_JSR = 168,
    OP_TABLESWITCH = 170,
    OP_LOOKUPSWITCH = 171,
    OP_IRETURN = 172,
    OP_ARETURN = 176,
    OP_RETURN = 177,
    OP_INVOKESTATIC = 184,
    OP_ATHROW = 191,
    OP_WIDE = 196,
    OP_IFNULL = 198,
    OP_IFNONNULL = 199,
    OP_GOTO_W = 200,
    OP_JSR_W = 201,
};

enum {
    HUGE_METHOD_LIMIT =
        8000,              /* HugeMethodLimit in runtime/globals.hpp: no longer one is compiled */
    STACK_MAPS_SINCE = 50, /* older class files are verified by inference */
    EXIT_STACK = 3,        /* the token and the site */
    HOOK_STACK = 1,        /* the result too; with one more slot, that also holds enter's five */
    HOOK_OPERANDS_SIZE = 8,
    HOOK_RESULT_SIZE = 4,
};

/* By opcode, sixteen to a row; 0 where it varies. */
static const char LENGTHS[] = "1111111111111111"
                              "2323322222111111"
                              "1111111111111111"
                              "1111112222211111"
                              "1111111111111111"
                              "1111111111111111"
                              "1111111111111111"
                              "1111111111111111"
                              "1111311111111111"
                              "1111111113333333"
                              "3333333332001111"
                              "1133333335532311"
                              "3311043355";

void method_put_constants(struct byte_writer *out, uint32_t first, enum wrap_style style)
{
    bool is_hook = style == WRAP_AS_HOOK;
    const struct {
        const char *text;
        uint8_t tag, left, right;
    } added[ADDED_COUNT] = {
        [ADDED_HELPER_NAME] = { .text = is_hook ? HOOK_HELPER_CLASS : SPAN_HELPER_CLASS },
        [ADDED_HELPER] = { .tag = TAG_CLASS, .left = ADDED_HELPER_NAME },
        [ADDED_ENTER_NAME] = { .text = SPAN_ENTER_NAME },
        [ADDED_ENTER_DESCRIPTOR] = { .text =
                                         is_hook ? HOOK_ENTER_DESCRIPTOR : SPAN_ENTER_DESCRIPTOR },
        [ADDED_EXIT_NAME] = { .text = SPAN_EXIT_NAME },
        [ADDED_EXIT_DESCRIPTOR] = { .text = is_hook ? HOOK_EXIT_DESCRIPTOR : SPAN_EXIT_DESCRIPTOR },
        [ADDED_ENTER_SIGNATURE] = { NULL, TAG_NAME_AND_TYPE, ADDED_ENTER_NAME,
                                    ADDED_ENTER_DESCRIPTOR },
        [ADDED_ENTER] = { NULL, TAG_METHOD, ADDED_HELPER, ADDED_ENTER_SIGNATURE },
        [ADDED_EXIT_SIGNATURE] = { NULL, TAG_NAME_AND_TYPE, ADDED_EXIT_NAME,
                                   ADDED_EXIT_DESCRIPTOR },
        [ADDED_EXIT] = { NULL, TAG_METHOD, ADDED_HELPER, ADDED_EXIT_SIGNATURE },
        [ADDED_THROWABLE_NAME] = { .text = "java/lang/Throwable" },
        [ADDED_THROWABLE] = { .tag = TAG_CLASS, .left = ADDED_THROWABLE_NAME },
        [ADDED_STACK_MAP_NAME] = { .text = "StackMapTable" },
    };
    for (size_t i = 0; i < ADDED_COUNT; i++) {
        if (added[i].text) {
            pool_put_text(out, added[i].text, strlen(added[i].text));
        } else if (added[i].tag == TAG_CLASS) {
            pool_put_class(out, first + added[i].left);
        } else {
            bytes_put_u1(out, added[i].tag);
            bytes_put_u2(out, first + added[i].left);
            bytes_put_u2(out, first + added[i].right);
        }
    }
}

static bool is_return(uint32_t opcode)
{
    return opcode >= OP_IRETURN && opcode <= OP_RETURN;
}

static uint32_t switch_padding(uint32_t pc)
{
    return 3 - pc % 4;
}

size_t instruction_length(struct byte_reader in, uint32_t pc)
{
    uint32_t opcode = bytes_u1(&in);
    if (opcode > OP_JSR_W)
        return SIZE_MAX;
    if (LENGTHS[opcode] != '0')
        return (size_t)(LENGTHS[opcode] - '0');
    if (opcode == OP_WIDE)
        return bytes_u1(&in) == OP_IINC ? 6 : 4;

    size_t head = 1 + switch_padding(pc) + 4;
    bytes_take(&in, head - 1);
    if (opcode == OP_LOOKUPSWITCH)
        return head + 4 + (size_t)bytes_u4(&in) * 8;
    int64_t low = (int32_t)bytes_u4(&in);
    int64_t high = (int32_t)bytes_u4(&in);
    return high < low ? SIZE_MAX : head + 8 + (size_t)(high - low + 1) * 4;
}

static bool is_hook(const struct method_edit *m)
{
    return m->class->style == WRAP_AS_HOOK;
}

/* Of a call of the helper, with its access to the token. */
static uint32_t call_size(const struct method_edit *m)
{
    return m->token_slot > UINT8_MAX ? 12 : 8;
}

static uint32_t exit_size(const struct method_edit *m)
{
    return call_size(m) + (is_hook(m) ? HOOK_RESULT_SIZE : 0);
}

static void lay_out(struct method_edit *m, struct byte_reader code)
{
    memset(m->moved, 0xff, (m->code_length + 1) * sizeof *m->moved);
    uint32_t shift = call_size(m) + (is_hook(m) ? HOOK_OPERANDS_SIZE : 0);
    while (code.left > 0) {
        uint32_t pc = m->code_length - (uint32_t)code.left;
        m->moved[pc] = pc + shift;
        if (is_return(code.at[0]))
            shift += exit_size(m);
        bytes_take(&code, instruction_length(code, pc));
    }
    m->moved[m->code_length] = m->code_length + shift;
    if (code.bad)
        method_fail(m, WRAP_MALFORMED);
}

static void put_token_access(struct method_edit *m, uint32_t opcode)
{
    struct byte_writer *out = m->class->out;
    if (m->token_slot <= UINT8_MAX) {
        bytes_put_u1(out, opcode);
        bytes_put_u1(out, m->token_slot);
        return;
    }
    const uint8_t padded[] = { OP_NOP, OP_NOP, OP_WIDE, (uint8_t)opcode };
    bytes_put(out, padded, sizeof padded);
    bytes_put_u2(out, m->token_slot);
}

static void put_helper_call(struct method_edit *m, enum added_constant helper_method)
{
    struct byte_writer *out = m->class->out;
    bytes_put_u1(out, OP_SIPUSH);
    bytes_put_u2(out, m->site);
    bytes_put_u1(out, OP_INVOKESTATIC);
    bytes_put_u2(out, m->class->file->pool.count + helper_method);
}

/* Each operand takes two bytes: a load, or a constant and a nop. */
static void put_hook_operands(struct method_edit *m)
{
    enum {
        SELF = 0,
        FIRST_REFERENCE = 2,
        NUMBER = 6
    };
    uint8_t code[HOOK_OPERANDS_SIZE] = { OP_ACONST_NULL, OP_NOP, OP_ACONST_NULL, OP_NOP,
                                         OP_ACONST_NULL, OP_NOP, OP_ICONST_0,    OP_NOP };
    uint32_t slot = 0, reference = FIRST_REFERENCE;
    if (!(m->method->access & ACC_STATIC)) {
        code[SELF] = OP_ALOAD;
        code[SELF + 1] = (uint8_t)slot++;
    }
    struct byte_reader descriptor = m->method->descriptor;
    bytes_u1(&descriptor);
    while (descriptor.left > 0 && descriptor.at[0] != ')' && slot < UINT8_MAX) {
        uint8_t letter = class_file_parameter(&descriptor).at[0];
        if ((letter == 'L' || letter == '[') && reference < NUMBER) {
            code[reference++] = OP_ALOAD;
            code[reference++] = (uint8_t)slot;
        } else if (letter == 'I' && code[NUMBER] != OP_ILOAD) {
            code[NUMBER] = OP_ILOAD;
            code[NUMBER + 1] = (uint8_t)slot;
        }
        slot += letter == 'J' || letter == 'D' ? 2 : 1;
    }
    bytes_put(m->class->out, code, sizeof code);
}

/* `opcode` is that of the instruction that leaves the method. */
static void put_exit(struct method_edit *m, uint32_t opcode)
{
    const uint8_t result[HOOK_RESULT_SIZE] = { opcode == OP_ARETURN ? OP_DUP : OP_ACONST_NULL };
    if (is_hook(m))
        bytes_put(m->class->out, result, sizeof result);
    put_token_access(m, OP_LLOAD);
    put_helper_call(m, ADDED_EXIT);
}

static int32_t moved_jump(struct method_edit *m, uint32_t pc, int32_t distance)
{
    uint32_t target = pc + (uint32_t)distance;
    if (target == m->code_length)
        method_fail(m, WRAP_MALFORMED);
    return (int32_t)method_moved(m, target) - (int32_t)m->moved[pc];
}

static void put_short_jump(struct method_edit *m, uint32_t pc, struct byte_reader *in)
{
    int32_t distance = moved_jump(m, pc, (int16_t)bytes_u2(in));
    if (distance < INT16_MIN || distance > INT16_MAX)
        method_fail(m, WRAP_TOO_LARGE);
    bytes_put_u2(m->class->out, (uint32_t)distance);
}

static void put_long_jump(struct method_edit *m, uint32_t pc, struct byte_reader *in)
{
    bytes_put_u4(m->class->out, (uint32_t)moved_jump(m, pc, (int32_t)bytes_u4(in)));
}

static void put_switch(struct method_edit *m, uint32_t pc, uint32_t opcode, struct byte_reader *in)
{
    struct byte_writer *out = m->class->out;
    bytes_copy(out, in, switch_padding(pc));
    put_long_jump(m, pc, in);
    bytes_copy(out, in, opcode == OP_TABLESWITCH ? 8 : 4);
    while (in->left > 0) {
        if (opcode == OP_LOOKUPSWITCH)
            bytes_copy(out, in, 4);
        put_long_jump(m, pc, in);
    }
}

static void put_instruction(struct method_edit *m, uint32_t pc, struct byte_reader in)
{
    uint32_t opcode = bytes_u1(&in);
    if (is_return(opcode))
        put_exit(m, opcode);
    bytes_put_u1(m->class->out, opcode);
    if ((opcode >= OP_IFEQ && opcode <= OP_JSR) || opcode == OP_IFNULL || opcode == OP_IFNONNULL)
        put_short_jump(m, pc, &in);
    else if (opcode == OP_GOTO_W || opcode == OP_JSR_W)
        put_long_jump(m, pc, &in);
    else if (opcode == OP_TABLESWITCH || opcode == OP_LOOKUPSWITCH)
        put_switch(m, pc, opcode, &in);
    else
        bytes_copy(m->class->out, &in, in.left);
}

static void put_code(struct method_edit *m, struct byte_reader code)
{
    uint32_t length = m->moved[m->code_length] + exit_size(m) + 1;
    if (length > UINT16_MAX)
        method_fail(m, WRAP_TOO_LARGE);
    if (length > HUGE_METHOD_LIMIT && m->code_length <= HUGE_METHOD_LIMIT)
        method_fail(m, WRAP_JIT_LIMIT);
    bytes_put_u4(m->class->out, length);

    if (is_hook(m))
        put_hook_operands(m);
    put_helper_call(m, ADDED_ENTER);
    put_token_access(m, OP_LSTORE);
    while (code.left > 0 && m->result == WRAP_DONE) {
        uint32_t pc = m->code_length - (uint32_t)code.left;
        put_instruction(m, pc, bytes_take(&code, instruction_length(code, pc)));
    }
    put_exit(m, OP_ATHROW);
    bytes_put_u1(m->class->out, OP_ATHROW);
}

static void put_handlers(struct method_edit *m, struct byte_reader *in)
{
    struct byte_writer *out = m->class->out;
    uint32_t count = bytes_u2(in);
    if (count == UINT16_MAX)
        method_fail(m, WRAP_TOO_LARGE);
    bytes_put_u2(out, count + 1);
    for (uint32_t i = 0; i < count && !in->bad; i++) {
        for (int offset = 0; offset < 3; offset++) /* start, end and handler */
            bytes_put_u2(out, method_moved(m, bytes_u2(in)));
        bytes_copy_u2(out, in);
    }
    uint32_t handler = m->moved[m->code_length];
    bytes_put_u2(out, m->moved[0]);
    bytes_put_u2(out, handler);
    bytes_put_u2(out, handler);
    bytes_put_u2(out, 0); /* catches everything */
}

typedef void attribute_writer(struct method_edit *m, struct byte_reader *in);

/* NULL for an attribute that the JVM ignores. It is dropped: offsets in it would now be wrong. */
static attribute_writer *writer_for(const struct class_edit *class, struct byte_reader name)
{
    if (bytes_equal(name, "StackMapTable"))
        return class->file->major_version >= STACK_MAPS_SINCE ? method_put_stack_map : NULL;
    if (bytes_equal(name, "LineNumberTable"))
        return method_put_lines;
    if (bytes_equal(name, "LocalVariableTable") || bytes_equal(name, "LocalVariableTypeTable"))
        return method_put_variables;
    if (bytes_equal(name, "RuntimeVisibleTypeAnnotations") ||
        bytes_equal(name, "RuntimeInvisibleTypeAnnotations"))
        return method_put_type_annotations;
    return NULL;
}

static void put_attribute(struct method_edit *m, uint32_t name_index, attribute_writer *writer,
                          struct byte_reader content)
{
    size_t begun = bytes_begin_attribute(m->class->out, name_index);
    writer(m, &content);
    bytes_end_attribute(m->class->out, begun);
    if (content.bad || content.left > 0)
        method_fail(m, WRAP_MALFORMED);
}

static void put_attributes(struct method_edit *m, struct byte_reader *in)
{
    struct class_edit *class = m->class;
    size_t count_position = class->out->bytes.count;
    uint32_t written = 0;
    bool has_stack_map = false;
    for (uint32_t n = bytes_copy_u2(class->out, in); n > 0 && !in->bad; n--) {
        uint32_t name_index = bytes_u2(in);
        struct byte_reader content = bytes_take(in, bytes_u4(in));
        attribute_writer *writer = writer_for(class, pool_text(&class->file->pool, name_index));
        if (writer == method_put_stack_map && has_stack_map)
            method_fail(m, WRAP_MALFORMED);
        if (!writer || m->result != WRAP_DONE)
            continue;
        has_stack_map |= writer == method_put_stack_map;
        put_attribute(m, name_index, writer, content);
        written++;
    }
    if (!has_stack_map && class->file->major_version >= STACK_MAPS_SINCE) {
        static const uint8_t no_frames[2];
        put_attribute(m, class->file->pool.count + ADDED_STACK_MAP_NAME, method_put_stack_map,
                      (struct byte_reader){ .at = no_frames, .left = sizeof no_frames });
        written++;
    }
    if (written > UINT16_MAX)
        method_fail(m, WRAP_TOO_LARGE);
    bytes_patch_u2(class->out, count_position, written);
}

enum wrap_result method_wrap(struct class_edit *class, const struct class_method *method,
                             uint32_t site, struct byte_reader code)
{
    struct method_edit m = { .class = class, .method = method, .site = site };
    uint32_t max_stack = bytes_u2(&code);
    m.token_slot = bytes_u2(&code);
    m.code_length = bytes_u4(&code);
    struct byte_reader instructions = bytes_take(&code, m.code_length);
    if (code.bad || m.code_length == 0 || m.code_length > UINT16_MAX)
        return WRAP_MALFORMED;
    /* Our handler has the exception on its stack, even where the method never had anything. */
    max_stack = (uint32_t)max_u64(max_stack, 1) + EXIT_STACK + (is_hook(&m) ? HOOK_STACK : 0);
    if (max_stack > UINT16_MAX || m.token_slot + 2 > UINT16_MAX)
        return WRAP_TOO_LARGE;
    m.moved = malloc((m.code_length + 1) * sizeof *m.moved);
    if (!m.moved) {
        class->out->full = true;
        return WRAP_TOO_LARGE;
    }

    lay_out(&m, instructions);
    bytes_put_u2(class->out, max_stack);
    bytes_put_u2(class->out, m.token_slot + 2);
    put_code(&m, instructions);
    put_handlers(&m, &code);
    put_attributes(&m, &code);
    if (code.bad || code.left > 0)
        method_fail(&m, WRAP_MALFORMED);
    free(m.moved);
    return m.result;
}
