#include "analysis/culprits.h"

#include <stdlib.h>

struct culprit_group {
    struct culprit culprit;
    struct pieces pieces;
    uint32_t folded_into; /* the number of the group that took it in; else 0 */
};

/* What one endpoint's requests gave to one group. */
struct endpoint_share {
    uint32_t group;
    string_id endpoint;
    uint64_t ns;
};

struct culprit culprit_of(const struct charge *charge, uint32_t jvm)
{
    const struct piece *piece = &charge->piece;
    return (struct culprit){ .cause = charge->cause,
                             .jvm = jvm,
                             .stack = piece->stack,
                             .reason = charge->reason,
                             .threads_cause = piece->stack ? piece->cause : charge->cause,
                             .unfollowed = charge->unfollowed };
}

uint64_t culprit_key(const struct culprit *culprit, const struct stack_facts *facts)
{
    uint32_t kind = (uint32_t)culprit->unfollowed << 24 | (uint32_t)culprit->spread << 16 |
                    culprit->cause << 8 | culprit->reason;
    /* A queue is one culprit, whatever the threads ahead of it were doing. */
    uint32_t method = culprit->cause == CAUSE_QUEUE ? 0 : site_method(facts, culprit->stack);
    return hash_mix(hash_mix(0, key_pair(kind, method)), culprit->jvm);
}

/* Finds or adds the group of a culprit. Returns its number, from 1, or 0 when memory is short. */
static uint32_t group_of(struct culprit_tally *tally, struct culprit culprit)
{
    if (!ARRAY_RESERVE(tally->groups, tally->groups.count + 1))
        return 0;
    uint32_t number = key_set_add(&tally->group_keys, culprit_key(&culprit, tally->facts));
    if (number > tally->groups.count)
        tally->groups.items[tally->groups.count++] = (struct culprit_group){ .culprit = culprit };
    return number;
}

static bool add_share(struct culprit_tally *tally, struct endpoint_share share)
{
    if (!share.group || !ARRAY_RESERVE(tally->shares, tally->shares.count + 1))
        return false;
    uint32_t number = key_set_add(&tally->share_keys, key_pair(share.group, share.endpoint));
    if (number > tally->shares.count)
        tally->shares.items[tally->shares.count++] = share;
    else if (number)
        tally->shares.items[number - 1].ns += share.ns;
    tally->groups.items[share.group - 1].culprit.ns += share.ns;
    return number != 0;
}

bool culprit_tally_add(struct culprit_tally *tally, const struct charge *charge, uint32_t jvm,
                       string_id endpoint)
{
    const struct piece *piece = &charge->piece;
    uint32_t group = group_of(tally, culprit_of(charge, jvm));
    return add_share(tally, (struct endpoint_share){ group, endpoint, piece->ns }) &&
           (!piece->stack || pieces_add(&tally->groups.items[group - 1].pieces, *piece));
}

static bool fold_groups(struct culprit_tally *tally, uint64_t least_ns, bool doubts_cpu)
{
    for (size_t i = 0, count = tally->groups.count; i < count; i++) {
        struct culprit culprit = tally->groups.items[i].culprit;
        bool unsampled = culprit.cause == CAUSE_CPU && !culprit.stack;
        bool minor = culprit.cause != CAUSE_QUEUE && culprit.stack && culprit.ns <= least_ns;
        if (!unsampled && !minor)
            continue;
        enum cause cause = unsampled && doubts_cpu ? CAUSE_UNKNOWN : culprit.cause;
        uint32_t rest = group_of(tally, (struct culprit){ .cause = cause,
                                                          .jvm = culprit.jvm,
                                                          .threads_cause = cause,
                                                          .spread = cause != CAUSE_UNKNOWN });
        if (!rest)
            return false;
        tally->groups.items[i].folded_into = rest;
    }
    for (size_t i = 0, count = tally->shares.count; i < count; i++) {
        struct endpoint_share share = tally->shares.items[i];
        share.group = tally->groups.items[share.group - 1].folded_into;
        if (share.group && !add_share(tally, share))
            return false;
    }
    return true;
}

static int most_time_first(const void *left, const void *right)
{
    return compare_u64(right, left);
}

/* Finds the method and cause that have most of a group's time. */
static bool find_place(struct culprit *culprit, struct pieces *pieces,
                       const struct stack_facts *facts)
{
    uint64_t ns[REQUEST_CAUSE_COUNT] = { 0 };
    for (size_t i = 0; i < pieces->list.count; i++)
        ns[pieces->list.items[i].cause] += pieces->list.items[i].ns;
    for (enum cause cause = 0; cause < REQUEST_CAUSE_COUNT; cause++) {
        struct blame blame = { .ns = ns[cause] };
        if (blame.ns > culprit->stack_ns && !blame_find(&blame, cause, pieces, facts))
            return false;
        if (blame.stack_ns <= culprit->stack_ns)
            continue;
        culprit->stack = blame.stack;
        culprit->stack_ns = blame.stack_ns;
        culprit->threads_cause = cause;
        culprit->waker = blame.waker;
        culprit->waker_stack = blame.waker_stack;
    }
    return true;
}

bool culprit_tally_rank(struct culprit_tally *tally, uint64_t least_ns, bool doubts_cpu,
                        struct culprits *out)
{
    if (!fold_groups(tally, least_ns, doubts_cpu))
        return false;
    for (size_t i = 0; i < tally->shares.count; i++) {
        const struct endpoint_share *share = &tally->shares.items[i];
        struct culprit *culprit = &tally->groups.items[share->group - 1].culprit;
        culprit->endpoint_count++;
        if (share->ns > culprit->endpoint_ns) {
            culprit->endpoint = share->endpoint;
            culprit->endpoint_ns = share->ns;
        }
    }
    for (size_t i = 0; i < tally->groups.count; i++) {
        struct culprit_group *group = &tally->groups.items[i];
        if (group->folded_into)
            continue;
        if (!find_place(&group->culprit, &group->pieces, tally->facts) ||
            !ARRAY_PUSH(out->list, group->culprit))
            return false;
    }
    if (out->list.count)
        qsort(out->list.items, out->list.count, sizeof *out->list.items, most_time_first);
    return true;
}

void culprit_tally_release(struct culprit_tally *tally)
{
    for (size_t i = 0; i < tally->groups.count; i++)
        pieces_release(&tally->groups.items[i].pieces);
    free(tally->groups.items);
    free(tally->shares.items);
    key_set_release(&tally->group_keys);
    key_set_release(&tally->share_keys);
}
