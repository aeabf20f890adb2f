/* The outline of a class file (JVMS 4.1): where its constants, methods and attributes lie. */
#pragma once

#include "jvm/bytecode/pool.h"

enum access_flag {
    ACC_PUBLIC = 0x1,
    ACC_STATIC = 0x8,
    ACC_FINAL = 0x10,
    ACC_SUPER = 0x20,
    ACC_BRIDGE = 0x40,
    ACC_NATIVE = 0x100,
    ACC_ABSTRACT = 0x400,
    ACC_SYNTHETIC = 0x1000,
};

/* Everything points into the bytes that were read. */
struct class_file {
    struct byte_reader header; /* before the constant pool */
    struct constant_pool pool;
    struct byte_reader middle;     /* from the pool to the count of methods, inclusive */
    struct byte_reader methods;    /* each has a name and a descriptor */
    struct byte_reader attributes; /* the class's own, from their count to the end of the file */
    struct byte_reader name;
    uint32_t major_version, this_class, method_count;
};

/* A field or a method. */
struct class_member {
    struct byte_reader whole;
    uint32_t access, name, descriptor;
    struct byte_reader attributes; /* from their count on */
};

struct class_attribute {
    struct byte_reader whole; /* `at` is NULL if there is no such attribute */
    struct byte_reader content;
};

/* Returns 0, -EINVAL or -ENOMEM. Whatever it returns, call class_file_release. */
MUST_CHECK int class_file_read(const uint8_t *data, size_t size, struct class_file *file);
void class_file_release(struct class_file *file);
/* Takes the next member from `in`. */
struct class_member class_file_member(struct byte_reader *in);
/* Takes one parameter's type, such as "[I", from a descriptor that has at least one byte left. */
struct byte_reader class_file_parameter(struct byte_reader *descriptor);
/* The last attribute of this name in a table that begins with its count. */
struct class_attribute class_file_attribute(const struct class_file *file, struct byte_reader table,
                                            const char *name);
/*
 * Writes the class with `constants` added to its pool, whose count becomes `pool_count`, and with
 * `rest` in place of its methods and attributes. On success the caller frees out->bytes.items.
 */
MUST_CHECK bool class_file_write(const struct class_file *file, uint32_t pool_count,
                                 const struct byte_writer *constants,
                                 const struct byte_writer *rest, struct byte_writer *out);

/* Writes the name of a class file's class. False when it has none that fits. */
bool class_file_name(const uint8_t *data, size_t size, char *name, size_t name_size);

struct native_method {
    const char *name, *descriptor;
    void *code;
};

/* Writes a public class of static native methods. The caller always frees the bytes. */
MUST_CHECK bool class_of_natives(const char *name, const struct native_method *methods,
                                 uint32_t count, struct byte_writer *out);
