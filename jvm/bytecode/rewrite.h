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

#include "jvm/bytecode/wrap.h"

enum {
    REWRITE_MAX_GROWTH = 16 << 20,
    REWRITE_MAX_SITE = INT16_MAX,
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
    enum wrap_style style;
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
