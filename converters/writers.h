/* The writers behind output_write. Each returns 0 or -errno; its caller checks the stream. */
#pragma once

#include "profile/call_tree.h"

#include <stdio.h>

/* These two write the view's first track. */
MUST_CHECK int collapsed_write(const struct view *v, FILE *out, struct error *err);
MUST_CHECK int pprof_write(const struct view *v, FILE *out, struct error *err);
MUST_CHECK int text_write(const struct view *v, FILE *out, struct error *err);
MUST_CHECK int json_write(const struct view *v, FILE *out, struct error *err);

/*
 * Writes a line for each stack of the tree. With `before`, which has a value for each node, a line
 * has two numbers, as flamegraph.pl takes them for a differential graph.
 */
MUST_CHECK int collapsed_write_tree(const struct call_tree *tree, const struct view *v,
                                    const uint64_t *before, FILE *out, struct error *err);
