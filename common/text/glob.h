/* Patterns for the names of classes, methods and frames. */
#pragma once

#include "common/base.h"

enum glob_dialect {
    GLOB_FRAMES,  /* '.' and '/' match each other, since packages are written both ways */
    GLOB_CLASSES, /* as well, '.' matches the '$' before the name of a nested class */
};

/*
 * Whether the whole of `name` matches the first `pattern_length` bytes of `pattern`. Only '*' is
 * special: fnmatch would misread the brackets in names such as "byte[]".
 */
bool glob_matches(const char *pattern, size_t pattern_length, const char *name,
                  enum glob_dialect dialect);
