/* Binary search. It is a macro so that it costs no call, and is safe in a signal handler. */
#pragma once

#include "common/base.h"

/*
 * The first index below `count` for which `is_before` is false, or `count` if there is none.
 * `is_before` is an expression in the variable named `index`; it must be true for some first
 * indexes and false for all the rest. For example, the number of ranges that start at or before pc:
 *
 *     size_t after = PARTITION_POINT(i, count, ranges[i].start <= pc);
 */
// NOLINTBEGIN(bugprone-macro-parentheses): `index` is the name in a declaration
#define PARTITION_POINT(index, count, is_before)                                                   \
    ({                                                                                             \
        size_t low_ = 0, high_ = (count);                                                          \
        while (low_ < high_) {                                                                     \
            const size_t index = low_ + (high_ - low_) / 2;                                        \
            const bool before_ = (is_before);                                                      \
            low_ = before_ ? index + 1 : low_;                                                     \
            high_ = before_ ? high_ : index;                                                       \
        }                                                                                          \
        low_;                                                                                      \
    })
// NOLINTEND(bugprone-macro-parentheses)
