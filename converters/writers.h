/* The writers that the table in common/options/formats.h names. */
#pragma once

#include "profile/call_tree.h"

#include <stdio.h>

/*
 * Returns 0 or -errno; its caller checks the stream. The writer of a format that holds one event
 * writes the view's first track.
 */
typedef int format_writer(const struct view *v, FILE *out, struct error *err);

#define DECLARE_WRITER(constant, writer, ...) MUST_CHECK format_writer writer;
OUTPUT_FORMATS(DECLARE_WRITER)
#undef DECLARE_WRITER

/*
 * Writes a line for each stack of the tree. With `before`, which has a value for each node, a line
 * has two numbers, as flamegraph.pl takes them for a differential graph.
 */
MUST_CHECK int collapsed_write_tree(const struct call_tree *tree, const struct view *v,
                                    const uint64_t *before, FILE *out, struct error *err);
