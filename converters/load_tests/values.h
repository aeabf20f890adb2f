/* Numbers, durations and times, as load generators and spreadsheets write them. */
#pragma once

#include "common/text/date.h"

struct number {
    long double value; /* with `doubtful`, as if that were the decimal mark */
    long double step;  /* the value of its last digit */
    char decimal_mark; /* '.' or ',' where the number shows which it uses, else 0 */
    char doubtful;     /* the '.' or ',' of "1,234", which may as well part thousands; else 0 */
    const char *rest;  /* what follows it, after any spaces */
};

/* False unless the text begins with a number that is not negative. */
bool number_parse(const char *text, struct number *out);
/* Lower-case letters and digits only, with "µ" as "u", cut to fit. */
void squeeze(const char *text, char *out, size_t size);
/* The nanoseconds in "ms", "seconds" and the like, given squeezed; else 0. */
uint64_t unit_ns(const char *squeezed);

struct stamp {
    struct date date;
    char decimal_mark; /* of an epoch time; else 0 */
};

/* Reads an epoch time in any unit, or what date_parse does. */
bool stamp_parse(const char *text, uint64_t near_ns, struct stamp *out);
