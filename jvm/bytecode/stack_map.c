/*
 * StackMapTable (JVMS 4.7.4). The token lies above all other locals, so a frame that adds or drops
 * locals can no longer be told as a difference: we follow the locals, and write such frames in
 * full.
 */
#include "jvm/bytecode/stack_map.h"

#include <stdlib.h>
#include <string.h>

enum {
    TYPE_TOP,
    TYPE_INTEGER,
    TYPE_FLOAT,
    TYPE_DOUBLE,
    TYPE_LONG,
    TYPE_NULL,
    TYPE_UNINITIALIZED_THIS,
    TYPE_OBJECT,
    TYPE_UNINITIALIZED,
};

enum {
    FRAME_ONE_ITEM = 64,
    FRAME_RESERVED = 128,
    FRAME_ONE_ITEM_EXTENDED = 247,
    FRAME_SAME_EXTENDED = 251, /* the three below drop locals, and the three above add some */
    FRAME_FULL = 255,
    MAX_PARAMETER_SLOTS = 255,
};

struct value_type {
    uint32_t tag;
    uint32_t operand;              /* a class's constant, or the offset of a `new` */
    struct byte_reader class_name; /* of a parameter, which gets a constant when first written */
};

struct frames {
    struct method_edit *m;
    struct byte_writer *out;
    ARRAY_OF(struct value_type) locals;
    uint32_t slots; /* that `locals` fill */
    /* The last frame's offset plus one, before and after the move; 0 before the first. */
    uint32_t old_base, new_base;
};

static uint32_t type_slots(const struct value_type *type)
{
    return type->tag == TYPE_LONG || type->tag == TYPE_DOUBLE ? 2 : 1;
}

static void push_local(struct frames *f, struct value_type type)
{
    if (f->slots + type_slots(&type) > f->m->token_slot)
        method_fail(f->m, WRAP_MALFORMED);
    else if (!ARRAY_PUSH(f->locals, type))
        f->out->full = true;
    else
        f->slots += type_slots(&type);
}

static void pop_local(struct frames *f)
{
    if (f->locals.count == 0)
        method_fail(f->m, WRAP_MALFORMED);
    else
        f->slots -= type_slots(&f->locals.items[--f->locals.count]);
}

static struct value_type read_parameter(struct byte_reader *descriptor)
{
    struct byte_reader whole = class_file_parameter(descriptor);
    switch (whole.at[0]) {
    case '[':
        return (struct value_type){ .tag = TYPE_OBJECT, .class_name = whole };
    case 'L':
        bytes_u1(&whole);
        return (struct value_type){ .tag = TYPE_OBJECT,
                                    .class_name = bytes_take(&whole, whole.left - 1) };
    case 'J':
        return (struct value_type){ .tag = TYPE_LONG };
    case 'D':
        return (struct value_type){ .tag = TYPE_DOUBLE };
    case 'F':
        return (struct value_type){ .tag = TYPE_FLOAT };
    default:
        return (struct value_type){ .tag = TYPE_INTEGER };
    }
}

static void push_parameters(struct frames *f)
{
    struct byte_reader descriptor = f->m->method->descriptor;
    /* Methods can share a long descriptor, so reading it is charged like writing. */
    f->out->budget -= min_u64(f->out->budget, descriptor.left);
    if (!(f->m->method->access & ACC_STATIC)) {
        uint32_t this_class = f->m->class->file->this_class;
        push_local(f, (struct value_type){ .tag = TYPE_OBJECT, .operand = this_class });
    }
    bool opened = bytes_u1(&descriptor) == '(';
    while (descriptor.left > 0 && descriptor.at[0] != ')')
        push_local(f, read_parameter(&descriptor));
    if (!opened || descriptor.left == 0 || f->slots > MAX_PARAMETER_SLOTS)
        method_fail(f->m, WRAP_MALFORMED);
}

static struct value_type read_type(struct frames *f, struct byte_reader *in)
{
    struct value_type type = { .tag = bytes_u1(in) };
    if (type.tag == TYPE_OBJECT)
        type.operand = bytes_u2(in);
    else if (type.tag == TYPE_UNINITIALIZED)
        type.operand = method_moved(f->m, bytes_u2(in));
    else if (type.tag > TYPE_UNINITIALIZED)
        method_fail(f->m, WRAP_MALFORMED);
    return type;
}

static uint32_t add_class_constant(struct method_edit *m, struct byte_reader name)
{
    struct class_edit *class = m->class;
    if (class->next_constant + 2 > UINT16_MAX) {
        method_fail(m, WRAP_TOO_LARGE);
        return 0;
    }
    pool_put_text(&class->constants, (const char *)name.at, name.left);
    pool_put_class(&class->constants, class->next_constant);
    class->next_constant += 2;
    return class->next_constant - 1;
}

static void put_type(struct frames *f, struct value_type *type)
{
    if (type->class_name.at && type->operand == 0)
        type->operand = add_class_constant(f->m, type->class_name);
    bytes_put_u1(f->out, type->tag);
    if (type->tag >= TYPE_OBJECT)
        bytes_put_u2(f->out, type->operand);
}

static void copy_stack(struct frames *f, struct byte_reader *in, uint32_t count)
{
    for (uint32_t i = 0; i < count && !in->bad; i++) {
        struct value_type type = read_type(f, in);
        put_type(f, &type);
    }
}

static void put_frame_head(struct frames *f, uint32_t kind, uint32_t new_pc)
{
    bytes_put_u1(f->out, kind);
    bytes_put_u2(f->out, new_pc - f->new_base);
    f->new_base = new_pc + 1;
}

/* Writes a full frame up to its stack items. */
static void put_full_frame(struct frames *f, uint32_t new_pc, uint32_t stack_count)
{
    uint32_t padding = f->m->token_slot - f->slots;
    put_frame_head(f, FRAME_FULL, new_pc);
    bytes_put_u2(f->out, (uint32_t)f->locals.count + padding + 1);
    for (size_t i = 0; i < f->locals.count; i++)
        put_type(f, &f->locals.items[i]);
    for (uint32_t i = 0; i < padding; i++)
        bytes_put_u1(f->out, TYPE_TOP);
    bytes_put_u1(f->out, TYPE_LONG);
    bytes_put_u2(f->out, stack_count);
}

/* Applies a frame that changes the locals. Returns how many stack items follow. */
static uint32_t change_locals(struct frames *f, uint32_t kind, struct byte_reader *in)
{
    for (uint32_t k = kind; k < FRAME_SAME_EXTENDED; k++)
        pop_local(f);
    if (kind < FRAME_SAME_EXTENDED)
        return 0;
    uint32_t added = kind - FRAME_SAME_EXTENDED;
    if (kind == FRAME_FULL) {
        f->locals.count = f->slots = 0;
        added = bytes_u2(in);
    }
    for (uint32_t i = 0; i < added && !in->bad; i++)
        push_local(f, read_type(f, in));
    return kind == FRAME_FULL ? bytes_u2(in) : 0;
}

static void move_frame(struct frames *f, struct byte_reader *in)
{
    uint32_t kind = bytes_u1(in);
    uint32_t pc = f->old_base + (kind < FRAME_RESERVED ? kind % FRAME_ONE_ITEM : bytes_u2(in));
    if (pc >= f->m->code_length || (kind >= FRAME_RESERVED && kind < FRAME_ONE_ITEM_EXTENDED)) {
        method_fail(f->m, WRAP_MALFORMED);
        return;
    }
    bool is_first = f->old_base == 0;
    f->old_base = pc + 1;

    bool same_locals = kind <= FRAME_ONE_ITEM_EXTENDED || kind == FRAME_SAME_EXTENDED;
    uint32_t stack_count = kind >= FRAME_ONE_ITEM && kind <= FRAME_ONE_ITEM_EXTENDED;
    if (!same_locals)
        stack_count = change_locals(f, kind, in);
    uint32_t new_pc = method_moved(f->m, pc);
    if (same_locals && !is_first)
        put_frame_head(f, stack_count ? FRAME_ONE_ITEM_EXTENDED : FRAME_SAME_EXTENDED, new_pc);
    else
        put_full_frame(f, new_pc, stack_count);
    copy_stack(f, in, stack_count);
}

void method_put_stack_map(struct method_edit *m, struct byte_reader *in)
{
    struct frames f = { .m = m, .out = m->class->out };
    uint32_t count = bytes_u2(in);
    bytes_put_u2(f.out, count + 1);
    push_parameters(&f);
    for (uint32_t i = 0; i < count && m->result == WRAP_DONE && !in->bad && !f.out->full; i++)
        move_frame(&f, in);

    f.locals.count = f.slots = 0;
    put_full_frame(&f, method_moved(m, m->code_length), 1);
    put_type(&f, &(struct value_type){ .tag = TYPE_OBJECT,
                                       .operand = m->class->file->pool.count + ADDED_THROWABLE });
    free(f.locals.items);
}
