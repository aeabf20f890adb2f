#include "profile/served_limit.h"

#include "profile/thinning.h"

#include <stdlib.h>

enum {
    FIRST_ROOM = MAX_KEPT_REQUESTS / 2,
    /* Thinning stops at three quarters of a limit, so that it is not needed again at once. */
    REQUESTS_AFTER = MAX_KEPT_REQUESTS / 4 * 3,
    LEGS_AFTER = MAX_KEPT_LEGS / 4 * 3,
};

static void thin(struct served_set *set, uint64_t room)
{
    struct thinning thinning;
    if (!thinning_init(&thinning, set->endpoints.items, set->endpoints.count, room))
        return;
    size_t before = set->kept.count;
    set->kept.count = 0;
    for (size_t i = 0; i < before; i++) {
        struct request r = set->kept.items[i];
        if (thinning_keeps(&thinning, r.endpoint, r.time, r.duration, &r.weight))
            set->kept.items[set->kept.count++] = r;
    }
    free(thinning.shifts);
    if (set->kept.count < before)
        served_prune_legs(set);
}

static bool has_room(const struct served_set *set)
{
    return set->kept.count <= REQUESTS_AFTER && set->legs.count <= LEGS_AFTER;
}

static int slowest_first(const void *left, const void *right)
{
    const struct request *a = left, *b = right;
    if (a->duration != b->duration)
        return a->duration > b->duration ? -1 : 1;
    return (a->time > b->time) - (a->time < b->time);
}

void served_limit(struct served_set *set)
{
    if (set->kept.count <= MAX_KEPT_REQUESTS && set->legs.count <= MAX_KEPT_LEGS)
        return;
    for (uint64_t room = FIRST_ROOM; room >= LEAST_ROOM && !has_room(set); room /= 2)
        thin(set, room);
    if (has_room(set) || !set->kept.count)
        return;
    /* These have very many legs, or no histogram has counted them. The fastest are given up. */
    qsort(set->kept.items, set->kept.count, sizeof *set->kept.items, slowest_first);
    while (set->kept.count && !has_room(set)) {
        size_t dropped = set->kept.count / 8 + 1;
        set->kept.count -= dropped;
        set->lost += dropped;
        served_prune_legs(set);
    }
}
