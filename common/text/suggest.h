/* "Did you mean": finds the known name that is nearest to a mistyped one. */
#pragma once

#include "common/error.h"

enum {
    EDIT_DISTANCE_LONGEST = 1024
};

/*
 * How many insertions, deletions, replacements and swaps of neighbours turn `a` into `b`, ignoring
 * case. Returns `limit` if it takes that many or more, or if `b` is over EDIT_DISTANCE_LONGEST.
 */
size_t edit_distance(const char *a, const char *b, size_t limit);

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
