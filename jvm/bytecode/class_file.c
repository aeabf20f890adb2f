#include "jvm/bytecode/class_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const uint32_t CLASS_MAGIC = 0xcafebabe;

enum {
    HEADER_SIZE = 8,
    FIRST_VERSION = 45 << 16 | 3, /* before 45.3, Code had another layout */
    JAVA_8_VERSION = 52,
};

struct class_member class_file_member(struct byte_reader *in)
{
    struct class_member member = { .whole = *in };
    member.access = bytes_u2(in);
    member.name = bytes_u2(in);
    member.descriptor = bytes_u2(in);
    member.attributes = *in;
    for (uint32_t n = bytes_u2(in); n > 0 && !in->bad; n--) {
        bytes_u2(in); /* its name */
        bytes_take(in, bytes_u4(in));
    }
    member.attributes.left -= in->left;
    member.whole.left -= in->left;
    return member;
}

struct byte_reader class_file_parameter(struct byte_reader *descriptor)
{
    struct byte_reader whole = *descriptor;
    uint32_t letter = bytes_u1(descriptor);
    while (letter == '[')
        letter = bytes_u1(descriptor);
    if (letter == 'L') {
        while (bytes_u1(descriptor) != ';' && !descriptor->bad)
            continue;
    }
    whole.left -= descriptor->left;
    return whole;
}

struct class_attribute class_file_attribute(const struct class_file *file, struct byte_reader table,
                                            const char *name)
{
    struct class_attribute found = { 0 };
    for (uint32_t n = bytes_u2(&table); n > 0 && !table.bad; n--) {
        struct class_attribute next = { .whole = table };
        bool is_wanted = bytes_equal(pool_text(&file->pool, bytes_u2(&table)), name);
        next.content = bytes_take(&table, bytes_u4(&table));
        next.whole.left -= table.left;
        if (is_wanted && !table.bad)
            found = next;
    }
    return found;
}

int class_file_read(const uint8_t *data, size_t size, struct class_file *file)
{
    struct byte_reader in = { .at = data, .left = size };
    *file = (struct class_file){ .header = bytes_take(&in, HEADER_SIZE) };
    struct byte_reader header = file->header;
    uint32_t magic = bytes_u4(&header);
    uint32_t minor_version = bytes_u2(&header);
    file->major_version = bytes_u2(&header);
    if (magic != CLASS_MAGIC || (file->major_version << 16 | minor_version) < FIRST_VERSION)
        return -EINVAL;
    int rc = pool_read(&in, bytes_u2(&in), &file->pool);
    if (rc < 0)
        return rc;

    file->middle = in;
    bytes_u2(&in); /* access flags */
    file->this_class = bytes_u2(&in);
    file->name = pool_class_name(&file->pool, file->this_class);
    bytes_u2(&in);                              /* superclass */
    bytes_take(&in, (size_t)bytes_u2(&in) * 2); /* interfaces */
    for (uint32_t fields = bytes_u2(&in); fields > 0 && !in.bad; fields--)
        class_file_member(&in);
    file->method_count = bytes_u2(&in);
    file->middle.left -= in.left;

    file->methods = in;
    for (uint32_t i = 0; i < file->method_count && !in.bad; i++) {
        struct class_member method = class_file_member(&in);
        if (pool_text(&file->pool, method.name).bad ||
            pool_text(&file->pool, method.descriptor).bad)
            return -EINVAL;
    }
    file->methods.left -= in.left;
    file->attributes = in;
    return in.bad || file->name.bad ? -EINVAL : 0;
}

void class_file_release(struct class_file *file)
{
    free(file->pool.offsets);
}

bool class_file_write(const struct class_file *file, uint32_t pool_count,
                      const struct byte_writer *constants, const struct byte_writer *rest,
                      struct byte_writer *out)
{
    *out = (struct byte_writer){ .budget = SIZE_MAX };
    bytes_put(out, file->header.at, file->header.left);
    bytes_put_u2(out, pool_count);
    bytes_put(out, file->pool.bytes.at, file->pool.bytes.left);
    bytes_put(out, constants->bytes.items, constants->bytes.count);
    bytes_put(out, file->middle.at, file->middle.left);
    bytes_put(out, rest->bytes.items, rest->bytes.count);
    if (out->full)
        free(out->bytes.items);
    return !out->full;
}

bool class_file_name(const uint8_t *data, size_t size, char *name, size_t name_size)
{
    struct byte_reader in = { .at = data, .left = size }, text = { .bad = true };
    struct constant_pool pool;
    bytes_take(&in, HEADER_SIZE);
    if (pool_read(&in, bytes_u2(&in), &pool) == 0) {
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
