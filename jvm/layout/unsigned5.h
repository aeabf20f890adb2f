/* HotSpot's packed integers, which its debug information and line tables use:
 * share/code/compressedStream.hpp, and from JDK 20 share/utilities/unsigned5.hpp. */
#pragma once

#include "common/base.h"

enum {
    UNSIGNED5_MAX_BYTES = 5
};

/* From JDK 20 on, no packed byte is zero (JDK-8292758). */
static inline uint32_t unsigned5_excluded(uint32_t java_version)
{
    return java_version >= 20 ? 1 : 0;
}

/* Reads one number at *at and moves past it. False when it does not end before `end`. */
SIGNAL_SAFE static inline bool unsigned5_read(const uint8_t **at, const uint8_t *end,
                                              uint32_t excluded, uint32_t *out)
{
    *out = 0;
    for (int i = 0; *at < end; i++) {
        uint32_t byte = *(*at)++;
        *out += (byte - excluded) << (6 * i);
        if (byte < 192 || i == UNSIGNED5_MAX_BYTES - 1)
            return true;
    }
    return false;
}
