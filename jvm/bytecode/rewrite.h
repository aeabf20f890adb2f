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

#include "jvm/bytecode/class_file.h"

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

/* Completes "it ...": "is native". */
const char *wrap_result_text(enum wrap_result result);
