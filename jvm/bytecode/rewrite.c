#include "jvm/bytecode/rewrite.h"

#include "jvm/bytecode/method.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const uint32_t CLASS_MAGIC = 0xcafebabe;

enum {
    HEADER_SIZE = 8,
    FIRST_VERSION = 45 << 16 | 3, /* before 45.3, Code had another layout */
    JAVA_8_VERSION = 52,
};

/* A field or a method. */
struct member {
    struct byte_reader whole;
    uint32_t access, name, descriptor;
    struct byte_reader code_attribute; /* with its name and length; `at` is NULL for none */
    bool is_intrinsic;
};

/* A class file cut around its methods. */
struct class_parts {
    struct byte_reader header;  /* before the constant pool */
    struct byte_reader middle;  /* from the pool to the count of methods, inclusive */
    struct byte_reader methods; /* and the class's attributes after them */
    struct byte_reader class_name;
    uint32_t method_count;
    uint8_t plain_names[(UINT16_MAX + 1) / 8]; /* bits: the names of methods that are no bridges */
};

static struct member read_member(const struct constant_pool *pool, struct byte_reader *in)
{
    struct member member = { .whole = *in };
    member.access = bytes_u2(in);
    member.name = bytes_u2(in);
    member.descriptor = bytes_u2(in);
    for (uint32_t n = bytes_u2(in); n > 0 && !in->bad; n--) {
        struct byte_reader attribute = *in;
        struct byte_reader name = pool_text(pool, bytes_u2(in));
        struct byte_reader content = bytes_take(in, bytes_u4(in));
        attribute.left -= in->left;
        if (bytes_equal(name, "Code"))
            member.code_attribute = attribute;
        else if (bytes_equal(name, "RuntimeVisibleAnnotations"))
            member.is_intrinsic |= annotations_mark_intrinsic(pool, content);
    }
    member.whole.left -= in->left;
    return member;
}

static int read_class(struct byte_reader in, struct class_edit *class, struct class_parts *parts)
{
    struct byte_reader header = parts->header = bytes_take(&in, HEADER_SIZE);
    uint32_t magic = bytes_u4(&header);
    uint32_t minor_version = bytes_u2(&header);
    class->major_version = bytes_u2(&header);
    if (magic != CLASS_MAGIC || (class->major_version << 16 | minor_version) < FIRST_VERSION)
        return -EINVAL;
    int rc = pool_read(&in, &class->pool);
    if (rc < 0)
        return rc;

    parts->middle = in;
    bytes_u2(&in); /* access flags */
    class->this_class = bytes_u2(&in);
    parts->class_name = pool_class_name(&class->pool, class->this_class);
    bytes_u2(&in);                              /* superclass */
    bytes_take(&in, (size_t)bytes_u2(&in) * 2); /* interfaces */
    for (uint32_t fields = bytes_u2(&in); fields > 0 && !in.bad; fields--)
        read_member(&class->pool, &in);
    parts->method_count = bytes_u2(&in);
    parts->middle.left -= in.left;

    parts->methods = in;
    for (uint32_t i = 0; i < parts->method_count && !in.bad; i++) {
        struct member method = read_member(&class->pool, &in);
        if (pool_text(&class->pool, method.name).bad ||
            pool_text(&class->pool, method.descriptor).bad)
            return -EINVAL;
        if (!(method.access & ACC_BRIDGE))
            parts->plain_names[method.name / 8] |= 1U << method.name % 8;
    }
    return in.bad || parts->class_name.bad ? -EINVAL : 0;
}

static enum wrap_result put_wrapped(struct class_edit *class, const struct member *member,
                                    const struct class_method *method, int site)
{
    if (member->access & ACC_ABSTRACT)
        return WRAP_ABSTRACT;
    if (member->access & ACC_NATIVE)
        return WRAP_NATIVE;
    if (bytes_equal(method->name, "<init>"))
        return WRAP_CONSTRUCTOR;
    if (member->is_intrinsic)
        return WRAP_INTRINSIC;
    if (!member->code_attribute.at)
        return WRAP_MALFORMED;
    if (class->next_constant > UINT16_MAX)
        return WRAP_TOO_LARGE;

    struct byte_reader rest = member->whole;
    bytes_copy(class->out, &rest, (size_t)(member->code_attribute.at - rest.at));
    size_t begun = bytes_begin_attribute(class->out, bytes_u2(&rest));
    struct byte_reader code = bytes_take(&rest, bytes_u4(&rest));
    enum wrap_result result = method_wrap(class, method, (uint32_t)site, code);
    bytes_end_attribute(class->out, begun);
    bytes_copy(class->out, &rest, rest.left);
    return result;
}

/* Writes the method, and returns whether it is wrapped. */
static bool put_method(struct class_edit *class, const struct class_parts *parts,
                       const struct member *member, const struct rewrite_plan *plan)
{
    const struct class_method method = {
        .class_name = parts->class_name,
        .name = pool_text(&class->pool, member->name),
        .descriptor = pool_text(&class->pool, member->descriptor),
        .access = member->access,
    };
    bool is_double = (member->access & ACC_BRIDGE) &&
                     (parts->plain_names[member->name / 8] & 1U << member->name % 8);
    int site = is_double ? -1 : plan->choose(plan->context, &method);
    if (site >= 0) {
        size_t start = class->out->bytes.count;
        enum wrap_result result = put_wrapped(class, member, &method, site);
        if (!class->out->full)
            plan->report(plan->context, &method, site, result);
        if (result == WRAP_DONE)
            return true;
        class->out->bytes.count = start;
    }
    bytes_put(class->out, member->whole.at, member->whole.left);
    return false;
}

/* Writes the methods and all that follows them. Returns how many it wrapped. */
static int put_methods(struct class_edit *class, const struct class_parts *parts,
                       const struct rewrite_plan *plan)
{
    struct byte_reader in = parts->methods;
    int wrapped = 0;
    for (uint32_t i = 0; i < parts->method_count && !class->out->full; i++) {
        struct member member = read_member(&class->pool, &in);
        wrapped += put_method(class, parts, &member, plan);
    }
    bytes_copy(class->out, &in, in.left);
    return wrapped;
}

static bool put_class(const struct class_edit *class, const struct class_parts *parts,
                      struct byte_writer *out)
{
    *out = (struct byte_writer){ .budget = SIZE_MAX };
    bytes_put(out, parts->header.at, parts->header.left);
    bytes_put_u2(out, class->next_constant);
    bytes_put(out, class->pool.bytes.at, class->pool.bytes.left);
    pool_put_added(out, class->pool.count);
    bytes_put(out, class->late_constants.bytes.items, class->late_constants.bytes.count);
    bytes_put(out, parts->middle.at, parts->middle.left);
    bytes_put(out, class->out->bytes.items, class->out->bytes.count);
    if (out->full)
        free(out->bytes.items);
    return !out->full;
}

int class_rewrite(const uint8_t *data, size_t size, const struct rewrite_plan *plan,
                  struct byte_writer *out)
{
    if (size > INT32_MAX - 2 * REWRITE_MAX_GROWTH)
        return -E2BIG;
    /* On the heap, since this runs on the application's threads, whose stacks may be small. */
    struct class_parts *parts = calloc(1, sizeof *parts);
    if (!parts)
        return -ENOMEM;
    struct byte_writer methods = { .budget = size + REWRITE_MAX_GROWTH / 2 };
    struct class_edit class = { .out = &methods, .late_constants.budget = REWRITE_MAX_GROWTH / 4 };

    int rc = read_class((struct byte_reader){ .at = data, .left = size }, &class, parts);
    if (rc == 0) {
        class.next_constant = class.pool.count + ADDED_COUNT;
        rc = put_methods(&class, parts, plan);
        if (methods.full || class.late_constants.full)
            rc = -E2BIG;
        else if (rc > 0 && !put_class(&class, parts, out))
            rc = -ENOMEM;
    }
    free(class.late_constants.bytes.items);
    free(class.pool.offsets);
    free(methods.bytes.items);
    free(parts);
    return rc;
}

bool class_file_name(const uint8_t *data, size_t size, char *name, size_t name_size)
{
    struct byte_reader in = { .at = data, .left = size }, text = { .bad = true };
    struct constant_pool pool;
    bytes_take(&in, HEADER_SIZE);
    if (pool_read(&in, &pool) == 0) {
        bytes_u2(&in); /* access flags */
        text = pool_class_name(&pool, bytes_u2(&in));
    }
    free(pool.offsets);
    if (text.bad || text.left >= name_size)
        return false;
    memcpy(name, text.at, text.left);
    name[text.left] = '\0';
    return true;
}

bool class_of_natives(const char *name, const struct native_method *methods, uint32_t count,
                      struct byte_writer *out)
{
    enum {
        NAME = 1,
        CLASS,
        OBJECT_NAME,
        OBJECT,
        METHOD_TEXTS
    };
    static const char object[] = "java/lang/Object";
    *out = (struct byte_writer){ .budget = SIZE_MAX };
    bytes_put_u4(out, CLASS_MAGIC);
    bytes_put_u4(out, JAVA_8_VERSION);
    bytes_put_u2(out, METHOD_TEXTS + 2 * count);
    pool_put_text(out, name, strlen(name));
    pool_put_class(out, NAME);
    pool_put_text(out, object, strlen(object));
    pool_put_class(out, OBJECT_NAME);
    for (uint32_t i = 0; i < count; i++) {
        pool_put_text(out, methods[i].name, strlen(methods[i].name));
        pool_put_text(out, methods[i].descriptor, strlen(methods[i].descriptor));
    }
    bytes_put_u2(out, ACC_PUBLIC | ACC_FINAL | ACC_SUPER);
    bytes_put_u2(out, CLASS);
    bytes_put_u2(out, OBJECT);
    bytes_put_u4(out, 0); /* interfaces and fields */
    bytes_put_u2(out, count);
    for (uint32_t i = 0; i < count; i++) {
        bytes_put_u2(out, ACC_PUBLIC | ACC_STATIC | ACC_NATIVE);
        bytes_put_u2(out, METHOD_TEXTS + 2 * i);
        bytes_put_u2(out, METHOD_TEXTS + 2 * i + 1);
        bytes_put_u2(out, 0); /* attributes */
    }
    bytes_put_u2(out, 0); /* the class's attributes */
    return !out->full;
}

const char *wrap_result_text(enum wrap_result result)
{
    static const char *const texts[WRAP_RESULT_COUNT] = {
        [WRAP_DONE] = "is timed",
        [WRAP_ABSTRACT] = "is abstract; name a class that implements it",
        [WRAP_NATIVE] = "is native; name its caller",
        [WRAP_CONSTRUCTOR] = "is a constructor; name its caller",
        [WRAP_INTRINSIC] = "is one that the JIT replaces with its own code; name its caller",
        [WRAP_JIT_LIMIT] = "would become too large for the JIT to compile; name its caller",
        [WRAP_TOO_LARGE] = "would become too large for a class file; name its caller",
        [WRAP_MALFORMED] = "has bytecode that cannot be read; name its caller",
    };
    return texts[result];
}
