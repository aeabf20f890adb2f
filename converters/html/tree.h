/* The stacks of a page: only those that it shows, merged by name and frame type. */
#pragma once

#include "converters/html/payload.h"
#include "profile/call_tree.h"

struct mapped_stack {
    uint32_t root, node;
    uint32_t leaf; /* 0 until it has been one */
};

/*
 * Set `profile` and `payload`, and zero the rest. Node 0 is the root. When memory is short, the
 * functions return 0 and mark the payload as failed.
 */
struct html_tree {
    struct profile *profile; /* holds the names */
    struct payload *payload;
    struct key_set names, frames, leaves;
    struct call_tree calls;      /* a node's `name` is its number in `frames` */
    uint32_t *frame_numbers;     /* by the profile's frame */
    ARRAY_OF(uint8_t) origins;   /* enum origin, by name, from 1 */
    struct mapped_stack *mapped; /* by the profile's stack: where it was last put */
    ARRAY_OF(stack_id) path;
};

/* Finds or adds a frame under `parent`. `owner` is its class with the package, if it has one. */
uint32_t html_tree_child(struct html_tree *tree, uint32_t parent, string_id name,
                         enum frame_type type, const char *owner);
/* Finds or adds a stack of the profile under `root`. Fastest while `root` stays the same. */
uint32_t html_tree_stack(struct html_tree *tree, const struct view *v, uint32_t root,
                         stack_id stack);
/* The same, followed by html_tree_leaf(). */
uint32_t html_tree_stack_leaf(struct html_tree *tree, const struct view *v, uint32_t root,
                              stack_id stack);
/* Starts to load what those two will read first. */
void html_tree_prefetch(const struct html_tree *tree, stack_id stack);
/* Numbers, from 1, the nodes in which weighted stacks end. The root's number is 0. */
uint32_t html_tree_leaf(struct html_tree *tree, uint32_t node);
/* Adds the tree's columns, and the causes that colour it. No node may be added afterwards. */
void html_tree_describe(const struct html_tree *tree, json_t *report);
void html_tree_release(struct html_tree *tree);
