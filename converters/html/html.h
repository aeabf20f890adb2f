/* The report page: one HTML file that needs no network. */
#pragma once

#include "common/options/options.h"
#include "profile/profile.h"

#include <stdio.h>

/* One frame of the tree in which two profiles' stacks are merged. */
struct html_diff_node {
    uint32_t parent;  /* an earlier node; 0 for an outermost frame */
    uint32_t type;    /* enum frame_type */
    const char *name; /* as it is shown; any bytes */
    /* The weight of the stacks that end here, as recorded: the page applies `scale`. */
    uint64_t before, after;
};

enum html_unit {
    HTML_UNIT_SAMPLES,
    HTML_UNIT_NS,
    HTML_UNIT_BYTES,
};

/* All of it stays the caller's. */
struct html_diff {
    const char *title; /* may be NULL */
    const char *event; /* "cpu" */
    enum html_unit unit;
    const char *before_name, *after_name; /* the files */
    double scale;              /* multiplies every `before`, to make it comparable with `after` */
    const char *basis;         /* a sentence that says how `scale` was chosen; may be NULL */
    const char *command, *app; /* tell the application's frames, as in a profile; may be NULL */
    const char *const *warnings;
    size_t warning_count;
    bool reverse;                       /* open with the leaves at the top */
    const struct html_diff_node *nodes; /* nodes[0] is the root, and is not read */
    size_t node_count;
};

/* Writes the differential flame graph and its table. 0 or -errno. */
MUST_CHECK int html_write_diff(const struct html_diff *diff, FILE *out, struct error *err);
