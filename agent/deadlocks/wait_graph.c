#include "agent/deadlocks/wait_graph.h"

/* Follows the holders from `first`, until that ends, closes, or joins an earlier walk. */
static uint32_t walk_from(struct wait_node *nodes, uint32_t first)
{
    uint32_t at = first;
    for (; at != NOBODY && nodes[at].walk == NOBODY; at = nodes[at].holder)
        nodes[at].walk = first;
    if (at == NOBODY || nodes[at].holder == at)
        return NOBODY;
    if (nodes[at].walk != first)
        return nodes[at].cycle;
    for (uint32_t member = at; !nodes[member].in_cycle; member = nodes[member].holder)
        nodes[member].in_cycle = true;
    return at;
}

bool wait_graph_find_cycles(struct wait_node *nodes, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        nodes[i] = (struct wait_node){ .holder = nodes[i].holder, .cycle = NOBODY, .walk = NOBODY };
    bool found = false;
    for (uint32_t first = 0; first < count; first++) {
        uint32_t cycle = walk_from(nodes, first);
        found |= cycle != NOBODY;
        for (uint32_t at = first; cycle != NOBODY && nodes[at].cycle == NOBODY;
             at = nodes[at].holder)
            nodes[at].cycle = cycle;
    }
    return found;
}
