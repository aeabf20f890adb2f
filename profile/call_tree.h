/* One track's stacks, merged by the names that are shown. */
#pragma once

#include "profile/id_table.h"
#include "profile/view.h"

struct call_node {
    uint32_t parent; /* always a smaller index */
    string_id name;
    uint32_t type; /* enum frame_type; the least among the frames merged here */
    uint64_t self; /* of the stacks that end here, in view_unit() */
};

/* A zeroed one is empty. Node 0 is the root; a sample with no stack is under [unknown]. */
struct call_tree {
    ARRAY_OF(struct call_node) nodes;
    struct id_table index;
    uint64_t total;
};

/* What the flat table shows of a name. */
struct method_total {
    string_id name;
    uint64_t self, total; /* a recursive method counts once in `total` */
};

/* Adds the track's events, with -t applied, and not --reverse. False when memory is short. */
MUST_CHECK bool call_tree_build(struct call_tree *tree, const struct view *v,
                                const struct track *track);
/* Finds or adds a child. Returns 0 when memory is short. */
uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, string_id name, uint32_t type);
/* Leaves it empty. */
void call_tree_release(struct call_tree *tree);
/* The nodes but the root, depth first, siblings by name. The caller frees it; or NULL. */
uint32_t *call_tree_order(const struct call_tree *tree, const struct profile *p);
/* Every name, by falling self, then falling total, then name. The caller frees it; or NULL. */
struct method_total *call_tree_methods(const struct call_tree *tree, const struct profile *p,
                                       size_t *count);
