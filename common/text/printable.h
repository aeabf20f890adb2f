/* Names and messages come from other programs, and can hold any bytes. */
#pragma once

#include "common/base.h"

enum {
    PRINTABLE_GROWTH = 4 /* the most bytes that one byte can become */
};

enum printable_lines {
    ONE_LINE,
    MANY_LINES, /* '\n' stays */
};

/*
 * Rewrites the string in a buffer of `size` bytes as valid UTF-8 that cannot break a line or drive
 * a terminal: control characters, direction overrides and stray bytes become \xNN, and the JVM's
 * surrogate pairs are joined. What then does not fit is cut. Doing it twice changes nothing.
 * Returns the new length.
 */
size_t text_make_printable(char *text, size_t size, enum printable_lines lines);
