#include "profile/call_tree.h"

#include <string.h>

/* Whether this is the child of that name. If so, it keeps the lesser of the two frame types. */
static bool joins(struct call_node *node, uint32_t parent, string_id name, uint32_t type)
{
    if (node->parent != parent || node->name != name)
        return false;
    node->type = (uint32_t)min_u64(node->type, type);
    return true;
}

uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, string_id name, uint32_t type)
{
    if (!name || !id_table_reserve(&tree->index) ||
        (!tree->nodes.count && !ARRAY_PUSH(tree->nodes, (struct call_node){ 0 })))
        return 0;
    /* Most nodes come right after their parent, and are left out of the index. */
    if (parent + 1 == tree->nodes.count)
        return ARRAY_PUSH(tree->nodes, (struct call_node){ parent, name, type, 0 }) ? parent + 1
                                                                                    : 0;
    if (joins(&tree->nodes.items[parent + 1], parent, name, type))
        return parent + 1;
    uint32_t hash = id_hash(key_pair(parent, name));
    struct id_slot *slot = id_table_first(&tree->index, hash);
    for (; slot->id; slot = id_table_next(&tree->index, slot))
        if (slot->hash == hash && joins(&tree->nodes.items[slot->id], parent, name, type))
            return slot->id;
    if (!ARRAY_PUSH(tree->nodes, (struct call_node){ parent, name, type, 0 }))
        return 0;
    return id_table_put(&tree->index, slot, hash, tree->nodes.count - 1);
}

void call_tree_release(struct call_tree *tree)
{
    free(tree->nodes.items);
    free(tree->index.slots);
    *tree = (struct call_tree){ 0 };
}

struct builder {
    struct call_tree *tree;
    const struct view *view;
    /* The node that each stack last became, and for which thread. */
    struct cached {
        uint32_t node;
        thread_id thread;
    } * cached;
    ARRAY_OF(stack_id) path;
};

static uint32_t node_of_stack(struct builder *b, thread_id thread, stack_id stack)
{
    struct profile *p = b->view->profile;
    b->path.count = 0;
    stack_id known = stack;
    for (; known && !(b->cached[known].node && b->cached[known].thread == thread);
         known = stack_parent(p, known))
        if (!ARRAY_PUSH(b->path, known))
            return 0;

    uint32_t node = b->cached[known].node;
    if (!known && thread) {
        node = call_tree_child(b->tree, 0, view_thread_name(b->view, thread), FRAME_MARK);
        if (!node)
            return 0;
    }
    if (!stack)
        return call_tree_child(b->tree, node, view_frame_name(b->view, 0), FRAME_MARK);
    while (b->path.count) {
        stack_id next = b->path.items[--b->path.count];
        frame_id frame = stack_frame_id(p, next);
        node = call_tree_child(b->tree, node, view_frame_name(b->view, frame),
                               frame_at(p, frame)->type);
        if (!node)
            return 0;
        b->cached[next] = (struct cached){ node, thread };
    }
    return node;
}

static bool add_value(struct builder *b, thread_id thread, stack_id stack, uint64_t value)
{
    if (!value)
        return true;
    uint32_t node = node_of_stack(b, thread, stack);
    b->tree->nodes.items[node].self += value;
    b->tree->total += value;
    return node != 0;
}

/* Without -t, events are added up by stack first, so that the tree is built in memory order. */
bool call_tree_build(struct call_tree *tree, const struct view *v, const struct track *track)
{
    size_t stacks = v->profile->stacks.count;
    struct builder b = { .tree = tree, .view = v, .cached = calloc(stacks, sizeof *b.cached) };
    uint64_t *sums = calloc(stacks, sizeof *sums);
    bool ok =
        b.cached && sums && (tree->nodes.count || ARRAY_PUSH(tree->nodes, (struct call_node){ 0 }));
    bool filtered = view_is_filtered(v);
    bool counted = view_unit(v, track) != track_unit(track);
    for (size_t i = 0; ok && i < track->events.count; i++) {
        __builtin_prefetch(&sums[stack_ahead(track->events.items, track->events.count, i)]);
        struct event event = track->events.items[i];
        if (filtered && !view_event(v, track, &track->events.items[i], &event))
            continue;
        uint64_t value = counted ? event.count : event.weight;
        if (v->options->threads)
            ok = add_value(&b, event.thread, event.stack, value);
        else
            sums[event.stack] += value;
    }
    for (stack_id stack = 0; ok && stack < stacks; stack++)
        ok = add_value(&b, 0, stack, sums[stack]);
    free(sums);
    free(b.cached);
    free(b.path.items);
    return ok;
}

struct naming {
    const struct call_tree *tree;
    const struct profile *profile;
};

static int by_name(const void *a, const void *b, void *context)
{
    const struct naming *naming = context;
    const struct call_node *nodes = naming->tree->nodes.items;
    return strcmp(profile_text(naming->profile, nodes[*(const uint32_t *)a].name),
                  profile_text(naming->profile, nodes[*(const uint32_t *)b].name));
}

/* Groups the nodes by parent: those of node n are children[starts[n]] up to starts[n + 1]. */
static void group_children(const struct call_tree *tree, uint32_t *starts, uint32_t *children)
{
    size_t count = tree->nodes.count;
    for (size_t i = 1; i < count; i++)
        starts[tree->nodes.items[i].parent]++;
    for (size_t i = 1; i <= count; i++)
        starts[i] += starts[i - 1];
    for (uint32_t i = 1; i < count; i++)
        children[--starts[tree->nodes.items[i].parent]] = i;
}

uint32_t *call_tree_order(const struct call_tree *tree, const struct profile *p)
{
    size_t count = tree->nodes.count;
    uint32_t *starts = calloc(count + 2, sizeof *starts);
    uint32_t *children = calloc(count + 1, sizeof *children);
    uint32_t *order = calloc(count + 1, sizeof *order);
    if (starts && children && order) {
        group_children(tree, starts, children);
        /* The nodes yet to be visited wait at the far end of `order`, the next one first. */
        struct naming naming = { tree, p };
        size_t waiting = count;
        for (size_t done = 0, node = 0; done + 1 < count; done++) {
            size_t siblings = starts[node + 1] - starts[node];
            waiting -= siblings;
            memcpy(order + waiting, children + starts[node], siblings * sizeof *order);
            if (siblings > 1)
                qsort_r(order + waiting, siblings, sizeof *order, by_name, &naming);
            node = order[done] = order[waiting++];
        }
    } else {
        free(order);
        order = NULL;
    }
    free(starts);
    free(children);
    return order;
}

static int by_falling_self(const void *left, const void *right, void *profile)
{
    const struct method_total *a = left;
    const struct method_total *b = right;
    if (a->self != b->self)
        return a->self < b->self ? 1 : -1;
    if (a->total != b->total)
        return a->total < b->total ? 1 : -1;
    return strcmp(profile_text(profile, a->name), profile_text(profile, b->name));
}

/*
 * Walks the tree depth first, keeping in `passed` the sum of the self values so far. A name's total
 * is how much that sum grows while the walk is below a node of that name. `open` counts such nodes
 * above the walk, so that a recursive method counts once.
 */
static void add_up(const struct call_tree *tree, const uint32_t *order, uint32_t *open,
                   struct method_total *by_name)
{
    const struct call_node *nodes = tree->nodes.items;
    uint64_t passed = 0;
    uint32_t at = 0;
    for (size_t i = 0; i < tree->nodes.count; i++) {
        uint32_t next = i + 1 < tree->nodes.count ? order[i] : 0;
        for (; at != nodes[next].parent; at = nodes[at].parent)
            if (--open[nodes[at].name] == 0)
                by_name[nodes[at].name].total += passed;
        at = next;
        struct method_total *method = &by_name[nodes[at].name];
        if (open[nodes[at].name]++ == 0)
            method->total -= passed;
        method->name = nodes[at].name;
        method->self += nodes[at].self;
        passed += nodes[at].self;
    }
}

struct method_total *call_tree_methods(const struct call_tree *tree, const struct profile *p,
                                       size_t *count)
{
    size_t names = profile_string_count(p);
    uint32_t *order = call_tree_order(tree, p);
    uint32_t *open = calloc(names, sizeof *open);
    struct method_total *methods = order && open ? calloc(names, sizeof *methods) : NULL;
    *count = 0;
    if (methods) {
        add_up(tree, order, open, methods);
        for (size_t i = 1; i < names; i++)
            if (methods[i].name && methods[i].total)
                methods[(*count)++] = methods[i];
        qsort_r(methods, *count, sizeof *methods, by_falling_self, (void *)p);
    }
    free(order);
    free(open);
    return methods;
}
