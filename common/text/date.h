/* Dates with a time of day, for --from and --to and in load generators' files. */
#pragma once

#include "common/base.h"

struct date {
    uint64_t ns;      /* since the epoch; without a zone, as if in UTC */
    uint64_t step_ns; /* the value of its last digit */
    bool has_zone;
};

/*
 * Reads ISO 8601 and such spellings as "01.03.2026 13:00" and "Sun, 1 Mar 2026 12:00:01 GMT". Where
 * day and month can be swapped, it takes the date nearer to `near_ns`, or fails if that is 0.
 */
MUST_CHECK bool date_parse(const char *text, uint64_t near_ns, struct date *out);
/* The same for what a user types: with no zone, it is this machine's local time. */
MUST_CHECK bool date_parse_local(const char *text, uint64_t *ns);
/* Reads "Z", "UTC", "+02:00" or "GMT-5". Returns what follows it, or NULL. */
const char *zone_parse(const char *text, int *offset_s);

struct clock_text {
    char text[40];
};

/* "2026-03-01 12:00:00 UTC" */
struct clock_text utc_text(uint64_t ns);
