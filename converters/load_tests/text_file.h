/* A text file in memory, as UTF-8. */
#pragma once

#include "common/array.h"
#include "common/error.h"

enum {
    TEXT_FILE_MAX_BYTES = 1 << 30
};

/* A zeroed one is empty. Release it with free(file.bytes.items), whatever the result of reading. */
struct text_file {
    ARRAY_OF(char) bytes;
};

/* Reads a file, plain or in gzip, and in UTF-16 if it begins with that mark. 0 or -errno. */
MUST_CHECK int text_file_read(struct text_file *file, const char *path, struct error *err);
