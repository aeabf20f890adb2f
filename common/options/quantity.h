/* Numbers with units, read the same in every locale: the agent runs in its host's. */
#pragma once

#include "common/event_kinds.h"

/* Each is false, with *out untouched, for other text and for a value of 2^62 or more. */

/* "10ms", "1.5s", "2m", "1h", "1d". A number alone counts units of `bare_ns`. */
MUST_CHECK bool quantity_time(const char *text, uint64_t bare_ns, uint64_t *out);
/* "512k", "2MB", "4096": k, m and g are powers of 1024. */
MUST_CHECK bool quantity_bytes(const char *text, uint64_t *out);
/* "1000", "10k", "2m": powers of 1000. */
MUST_CHECK bool quantity_count(const char *text, uint64_t *out);

struct quantity_text {
    char text[24];
};

/* The shortest way to type exactly this value: "10ms", "512k", "0". */
struct quantity_text quantity_text(uint64_t value, enum unit unit);
