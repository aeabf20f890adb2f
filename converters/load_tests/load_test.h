/* Reads a load generator's file, with the reader that its content calls for. */
#pragma once

#include "converters/load_tests/results.h"

/* Calls `on_request` for each request, of which there is at least one. 0 or -errno. */
MUST_CHECK int load_test_read(struct results *r, struct error *err);
/* Whether these first bytes of a file show that it is no text, so that the rest is not needed. */
bool load_test_is_binary(const char *bytes, size_t size);

enum {
    LOAD_TEST_HEAD_BYTES = 1 << 20 /* how many of them are looked at */
};
