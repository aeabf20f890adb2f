/* Numbers, durations and times, as load generators and spreadsheets write them. */
#pragma once

#include "common/base.h"

struct number {
    long double value; /* with `doubtful`, as if that were the decimal mark */
    long double step;  /* the value of its last digit */
    char decimal_mark; /* '.' or ',' where the number shows which it uses, else 0 */
    char doubtful;     /* the '.' or ',' of "1,234", which may as well part thousands; else 0 */
    const char *rest;  /* what follows it, after any spaces */
};

/* False unless the text begins with a number that is not negative. */
bool number_parse(const char *text, struct number *out);
/* Skips spaces of any width. */
const char *skip_spaces(const char *text);
/* Lower-case letters and digits only, with "µ" as "u", cut to fit. */
void squeeze(const char *text, char *out, size_t size);
/* The nanoseconds in "ms", "seconds" and the like, given squeezed; else 0. */
uint64_t unit_ns(const char *squeezed);

struct stamp {
    uint64_t ns;      /* since the epoch; without a zone, as if in UTC */
    uint64_t step_ns; /* the value of its last digit */
    bool has_zone;
    char decimal_mark; /* of an epoch time; else 0 */
};

/*
 * Reads an epoch time in any unit, or a date and a time. Where day and month can be swapped, takes
 * the date that is nearer to `near_ns`.
 */
bool stamp_parse(const char *text, uint64_t near_ns, struct stamp *out);
/* Reads "Z", "UTC", "+02:00" or "GMT-5". Returns what follows it, or NULL. */
const char *zone_parse(const char *text, int *offset_s);
