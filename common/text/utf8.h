/*
 * UTF-8, and the JVM's "modified UTF-8" (JVM specification, 4.4.7), which no library decodes. That
 * writes a character beyond U+FFFF as two surrogates of three bytes each.
 */
#pragma once

#include "common/base.h"

enum {
    UTF8_INVALID = 0x110000
};

/* Writes a code point in one to four bytes, and returns how many. */
size_t utf8_put(char *out, uint32_t code);
/*
 * Decodes the character that begins the `size` (at least 1) bytes at `in`, and sets *length to the
 * bytes that it takes. A pair of surrogates is one character; a lone one is returned as it is.
 * Returns UTF8_INVALID for anything else.
 */
uint32_t utf8_get(const char *in, size_t size, size_t *length);
/*
 * Copies `size` bytes with their surrogate pairs joined, adds a terminator, and returns the new
 * length, which is never greater. Other bytes stay as they are. `to` may be `from`.
 */
size_t utf8_from_java(char *to, const char *from, size_t size);
