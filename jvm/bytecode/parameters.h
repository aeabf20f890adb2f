/*
 * Puts the names of parameters back into a class file that HotSpot has rebuilt from a loaded class.
 *
 * RetransformClasses starts from such a file (prims/jvmtiClassFileReconstituter.cpp), and the class
 * then loses for good whatever the file lacks. Of what reflection can see, that is only the
 * MethodParameters attribute. EnclosingMethod is left out too, but the class keeps its old one.
 */
#pragma once

#include "jvm/bytecode/class_file.h"

enum {
    HOTSPOT_KEEPS_PARAMETERS_SINCE = 19 /* JDK-8240908 */
};

/* One entry of a MethodParameters attribute (JVMS 4.7.24). */
struct method_parameter {
    uint16_t name, flags;
};

struct declared_method {
    uint32_t name, descriptor, access;
    bool has_parameters; /* a MethodParameters attribute, which may be empty */
    uint32_t first_parameter, parameter_count;
};

/* What a loaded class holds. Names and descriptors are indexes into `pool`. */
struct class_outline {
    struct constant_pool pool;
    ARRAY_OF(struct declared_method) methods;
    ARRAY_OF(struct method_parameter) parameters;
};

/*
 * Adds to a class file the outline's MethodParameters attributes that it lacks. Returns how many,
 * or -EINVAL, -E2BIG or -ENOMEM. When that is above 0, the caller frees out->bytes.items.
 */
MUST_CHECK int parameters_restore(const uint8_t *data, size_t size,
                                  const struct class_outline *outline, struct byte_writer *out);
