/* Names come from the profiled program, and can hold any bytes. */
#pragma once

#include "profile/profile.h"

/*
 * The same text as valid UTF-8 that cannot break a line or drive a terminal: control characters,
 * direction overrides and stray bytes become \xNN. The JVM's surrogate pairs are joined. Cleaning
 * twice changes nothing. Returns 0 when memory is short.
 */
string_id text_clean(struct profile *p, const char *text);
/* The cleaned text of a string, good as long as the profile. */
const char *text_of(struct profile *p, string_id id);
/* Writes a code point in one to four bytes, and returns how many. */
size_t utf8_put(char *out, uint32_t code);
