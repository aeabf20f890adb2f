/*
 * Rewrites a class file so that each call of some of its methods is timed:
 *
 *     long token = EverytickSpan.enter(site);
 *     try { the original code } finally { EverytickSpan.exit(token, site); }
 *
 * Only code and constants are added, as retransformation demands. Any input is safe: time and
 * memory are bounded by its size plus REWRITE_MAX_GROWTH.
 */
#pragma once

#include "jvm/bytecode/bytes.h"

/* In java.lang, because every class loader and module can see that package. */
#define SPAN_HELPER_CLASS "java/lang/EverytickSpan"
#define SPAN_ENTER_NAME "enter"
#define SPAN_ENTER_DESCRIPTOR "(I)J"
#define SPAN_EXIT_NAME "exit"
#define SPAN_EXIT_DESCRIPTOR "(JI)V"

enum {
    REWRITE_MAX_GROWTH = 16 << 20,
    REWRITE_MAX_SITE = INT16_MAX,
};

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

enum wrap_result {
    WRAP_DONE,
    WRAP_ABSTRACT,
    WRAP_NATIVE,
    WRAP_CONSTRUCTOR, /* the verifier lets no handler cover the call of super() */
    WRAP_INTRINSIC,   /* the JIT would replace it, timing and all */
    WRAP_JIT_LIMIT,   /* it would grow past the size up to which HotSpot compiles methods */
    WRAP_TOO_LARGE,   /* code, a jump, locals, stack or constants would pass the format's limits */
    WRAP_MALFORMED,
    WRAP_RESULT_COUNT
};

/* The texts are modified UTF-8 inside the class file, and have no terminator. */
struct class_method {
    struct byte_reader class_name, name, descriptor;
    uint32_t access;
};

struct rewrite_plan {
    void *context;
    /*
     * Returns the method's site, from 0 to REWRITE_MAX_SITE, or -1 to leave it alone. A bridge to a
     * method of the same name in the same class is not offered: its calls would count twice.
     */
    int (*choose)(void *context, const struct class_method *method);
    /* Called for each chosen method. Unless it is WRAP_DONE, the method is as it was. */
    void (*report)(void *context, const struct class_method *method, int site,
                   enum wrap_result result);
};

/*
 * Returns how many methods were wrapped, -EINVAL for what is no class file, -E2BIG or -ENOMEM.
 * When that is above 0, the caller frees out->bytes.items; otherwise, disregard what was reported
 * as done.
 */
MUST_CHECK int class_rewrite(const uint8_t *data, size_t size, const struct rewrite_plan *plan,
                             struct byte_writer *out);

/* Writes the name of a class file's class. False when it has none that fits. */
bool class_file_name(const uint8_t *data, size_t size, char *name, size_t name_size);

struct native_method {
    const char *name, *descriptor;
    void *code;
};

/* Writes a public class of static native methods. Whatever it returns, the caller frees the bytes.
 */
MUST_CHECK bool class_of_natives(const char *name, const struct native_method *methods,
                                 uint32_t count, struct byte_writer *out);

/* Completes "it ...": "is native". */
const char *wrap_result_text(enum wrap_result result);
