/* Numbers as people read them. */
#pragma once

#include "profile/view.h"

/* Returned by value, so that `amount(...).text` can be an argument of printf. */
struct amount {
    char text[32];
};

/* "12,345", "41.0 ms", "1.50 GiB" */
struct amount amount(uint64_t value, enum unit unit);

static inline double percent_of(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}
