/* Sentences laid out for a terminal. */
#pragma once

#include <stdio.h>

/* Breaks lines between words. The first begins with `lead`, and the others at `indent`. */
void text_wrap(const char *lead, const char *text, int indent, FILE *out);
