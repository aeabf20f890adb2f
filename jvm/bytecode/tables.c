#include "jvm/bytecode/tables.h"

enum {
    TARGET_LOCAL_VARIABLE = 0x40,
    TARGET_RESOURCE_VARIABLE = 0x41,
    TARGET_EXCEPTION_PARAMETER = 0x42,
    TARGET_INSTANCEOF = 0x43,
    TARGET_CAST = 0x47, /* from here on, an index follows the offset */
    TARGET_LAST = 0x4b,
    MAX_ANNOTATION_DEPTH = 32,
};

/*
 * The prologue belongs to the first line, and parameters are in scope in it. The JVM lets these
 * tables point into the middle of an instruction, so such an offset means that instruction.
 */
static uint32_t moved_boundary(struct method_edit *m, uint32_t pc)
{
    if (pc == 0)
        return 0;
    for (uint32_t back = 0; back < 6 && back <= pc && pc < m->code_length; back++) {
        if (m->moved[pc - back] != NO_INSTRUCTION)
            return m->moved[pc - back] + back;
    }
    return method_moved(m, pc);
}

void method_put_lines(struct method_edit *m, struct byte_reader *in)
{
    struct byte_writer *out = m->class->out;
    for (uint32_t n = bytes_copy_u2(out, in); n > 0 && !in->bad; n--) {
        bytes_put_u2(out, moved_boundary(m, bytes_u2(in)));
        bytes_copy_u2(out, in);
    }
}

/* A table of a start, a length and `rest` more bytes. */
static void put_ranges(struct method_edit *m, struct byte_reader *in, size_t rest)
{
    struct byte_writer *out = m->class->out;
    for (uint32_t n = bytes_copy_u2(out, in); n > 0 && !in->bad; n--) {
        uint32_t start = bytes_u2(in);
        uint32_t end = start + bytes_u2(in);
        bytes_put_u2(out, moved_boundary(m, start));
        bytes_put_u2(out, moved_boundary(m, end) - moved_boundary(m, start));
        bytes_copy(out, in, rest);
    }
}

void method_put_variables(struct method_edit *m, struct byte_reader *in)
{
    put_ranges(m, in, 6);
}

/* Skips an annotation's name-value pairs (JVMS 4.7.16), with all that is nested in them. */
static void skip_pairs(struct byte_reader *in)
{
    struct {
        uint32_t left;
        bool named;
    } lists[MAX_ANNOTATION_DEPTH] = { { bytes_u2(in), true } };
    int depth = 0;
    while (depth >= 0 && !in->bad) {
        if (lists[depth].left-- == 0) {
            depth--;
            continue;
        }
        if (lists[depth].named)
            bytes_u2(in);
        uint32_t tag = bytes_u1(in);
        if (tag != '@' && tag != '[') {
            bytes_take(in, tag == 'e' ? 4 : 2);
        } else if (++depth == MAX_ANNOTATION_DEPTH) {
            in->bad = true;
        } else {
            bytes_take(in, tag == '@' ? 2 : 0);
            lists[depth].left = bytes_u2(in);
            lists[depth].named = tag == '@';
        }
    }
}

static void put_annotation_target(struct method_edit *m, struct byte_reader *in)
{
    struct byte_writer *out = m->class->out;
    uint32_t target = bytes_u1(in);
    bytes_put_u1(out, target);
    if (target == TARGET_LOCAL_VARIABLE || target == TARGET_RESOURCE_VARIABLE) {
        put_ranges(m, in, 2);
    } else if (target == TARGET_EXCEPTION_PARAMETER) {
        bytes_copy_u2(out, in); /* the method's own handlers keep their indices */
    } else if (target >= TARGET_INSTANCEOF && target <= TARGET_LAST) {
        uint32_t pc = bytes_u2(in);
        bytes_put_u2(out, pc == 0 ? method_moved(m, 0) : moved_boundary(m, pc));
        bytes_copy(out, in, target >= TARGET_CAST ? 1 : 0);
    } else {
        in->bad = true;
    }
}

void method_put_type_annotations(struct method_edit *m, struct byte_reader *in)
{
    struct byte_writer *out = m->class->out;
    for (uint32_t n = bytes_copy_u2(out, in); n > 0 && !in->bad; n--) {
        put_annotation_target(m, in);
        struct byte_reader rest = *in;
        bytes_take(in, (size_t)bytes_u1(in) * 2); /* the path into the type */
        bytes_u2(in);                             /* the annotation's class */
        skip_pairs(in);
        bytes_copy(out, &rest, rest.left - in->left);
    }
}

bool annotations_mark_intrinsic(const struct constant_pool *pool, struct byte_reader in)
{
    for (uint32_t n = bytes_u2(&in); n > 0 && !in.bad; n--) {
        struct byte_reader type = pool_text(pool, bytes_u2(&in));
        if (bytes_equal(type, "Ljdk/internal/vm/annotation/IntrinsicCandidate;") ||
            bytes_equal(type, "Ljdk/internal/HotSpotIntrinsicCandidate;"))
            return true;
        skip_pairs(&in);
    }
    return false;
}
