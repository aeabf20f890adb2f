/* "Did you mean": finds the known name that is nearest to a mistyped one. */
#pragma once

#include "common/error.h"

/* Start with only `typed` set. */
struct suggestion {
    const char *typed;
    const char *best; /* NULL while nothing is near enough */
    size_t distance;  /* of `best`, in edits; case does not count */
};

/* `name` must outlive the suggestion. */
void suggestion_consider(struct suggestion *s, const char *name);
/* Appends "; did you mean 'PREFIXbest'?" to the message. False when nothing was near. */
bool suggestion_append(const struct suggestion *s, const char *prefix, struct error *err);
