/* Puts the timed methods in the order in which they are explained, each of them once. */
#pragma once

#include "analysis/span_report.h"

/* A zeroed one is empty. Release it with free(list.items). */
struct slow_methods {
    ARRAY_OF(struct slow_method {
        uint64_t p99_ns;
        int index; /* into the report's `methods` */
    })
    list;           /* those that were called, highest p99 first */
    size_t repeats; /* lambdas left out, because their slow calls are another method's too */
};

/* False when memory is short. */
MUST_CHECK bool slow_methods_find(struct slow_methods *out, const struct span_report *report,
                                  const struct profile *p);
