#include "analysis/culprits.h"

#include <stdlib.h>
#include <string.h>

struct culprit_group {
    struct culprit culprit;
    struct pieces pieces;
    uint64_t joined_ns, slowest_leg_ns;
    uint64_t join_lead_ns; /* by which the culprit's `joined_in` is ahead, in a majority vote */
    uint32_t folded_into;  /* the number of the group that took it in; else 0 */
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
                             .stop = piece->stop,
                             .executor = charge->executor,
                             .threads_cause = piece->stack ? piece->cause : charge->cause,
                             .unfollowed = charge->unfollowed,
                             .joined_in = charge->joined.stack };
}

uint64_t culprit_key(const struct culprit *culprit, const struct stack_facts *facts)
{
    uint32_t kind = (uint32_t)culprit->unfollowed << 24 | (uint32_t)culprit->spread << 16 |
                    culprit->cause << 8 | culprit->reason;
    /* A queue is one culprit, whatever the threads ahead of it were doing. */
    stack_id stack = culprit->cause == CAUSE_QUEUE ? 0 : culprit->stack;
    /* One method can wait for a pool and for a future, and others are behind each. */
    const char *awaited = culprit->cause == CAUSE_CPU ? NULL : stack_waits_for(facts, stack);
    uint64_t key = hash_mix(hash_mix(0, key_pair(kind, site_method(facts, stack))),
                            key_pair(culprit->executor, culprit->jvm));
    return hash_mix(hash_mix(key, (uintptr_t)awaited), culprit->stop);
}

/* Finds or adds the group of a culprit. Returns its number, from 1, or 0 when memory is short. */
static uint32_t group_of(struct culprit_tally *tally, struct culprit culprit)
{
    if (!ARRAY_RESERVE(tally->groups, tally->groups.count + 1))
        return 0;
    uint32_t number =
        key_set_add(&tally->group_keys, culprit_key(&culprit, tally->evidence->facts));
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

static void add_join(struct culprit_group *group, const struct charge *charge,
                     const struct stack_facts *facts)
{
    if (!charge->joined.stack)
        return;
    group->joined_ns += charge->piece.ns;
    group->slowest_leg_ns += charge->joined.is_slowest ? charge->piece.ns : 0;
    uint64_t ns = charge->piece.ns;
    bool agrees =
        site_method(facts, charge->joined.stack) == site_method(facts, group->culprit.joined_in);
    if (!agrees && ns > group->join_lead_ns)
        group->culprit.joined_in = charge->joined.stack;
    group->join_lead_ns = agrees ? group->join_lead_ns + ns : distance_u64(group->join_lead_ns, ns);
}

bool culprit_tally_add(struct culprit_tally *tally, const struct charge *charge, uint32_t jvm,
                       string_id endpoint)
{
    const struct piece *piece = &charge->piece;
    uint32_t group = group_of(tally, culprit_of(charge, jvm));
    if (group)
        add_join(&tally->groups.items[group - 1], charge, tally->evidence->facts);
    return add_share(tally, (struct endpoint_share){ group, endpoint, piece->ns }) &&
           (!piece->stack || pieces_add(&tally->groups.items[group - 1].pieces, *piece));
}

bool tally_behind(struct behind_tally *tally, const struct request_splitter *s, uint32_t jvm,
                  uint32_t weight, string_id name)
{
    const struct evidence *e = s->splitter.evidence;
    for (size_t i = 0; i < s->behind.found.count; i++) {
        struct behind behind = s->behind.found.items[i];
        struct culprit culprit = culprit_of(&s->charges.items[behind.charge], jvm);
        behind.ns = scale_u64(behind.ns, weight, 1);
        if (!behind_tally_add(tally, e->profile, e->facts,
                              hash_mix(culprit_key(&culprit, e->facts), name), &behind))
            return false;
    }
    return true;
}

/*
 * A backlog outlasts its cause, and while it drains its own requests are ahead of each other. They
 * are fellow victims, so other work with a good share comes first.
 */
static void put_fellows_second(struct behind_list *list, string_id endpoint, uint64_t ns)
{
    struct behind *items = list->items;
    for (size_t i = 1; i < list->count && items[0].root.endpoint == endpoint; i++) {
        struct behind other = items[i];
        if (other.root.endpoint == endpoint || other.ns < items[0].ns / 3 || other.ns < ns / 5)
            continue;
        memmove(items + 1, items, i * sizeof *items);
        items[0] = other;
    }
}

void culprit_take_behind(struct culprit *culprit, const struct behind_tally *tally,
                         const struct stack_facts *facts, string_id name, uint64_t ns)
{
    culprit->behind = behind_tally_top(tally, hash_mix(culprit_key(culprit, facts), name), ns);
    put_fellows_second(&culprit->behind, culprit->endpoint, ns);
    if (culprit->cause != CAUSE_QUEUE || !culprit->behind.count)
        return;
    /* The charges know only the thread that took each request, and this is of its whole pool. */
    const struct doing *ahead = behind_nearest(&culprit->behind.items[0]);
    culprit->stack = ahead->stack;
    culprit->threads_cause = ahead->cause;
    culprit->stack_ns = culprit->waker = culprit->waker_stack = 0;
    for (size_t i = 0; i < culprit->behind.count; i++) {
        const struct doing *doing = behind_nearest(&culprit->behind.items[i]);
        if (doing->cause == ahead->cause &&
            site_method(facts, doing->stack) == site_method(facts, ahead->stack))
            culprit->stack_ns += culprit->behind.items[i].ns;
    }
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

static bool finish_group(const struct culprit_tally *tally, struct culprit_group *group)
{
    const struct evidence *e = tally->evidence;
    struct culprit *culprit = &group->culprit;
    struct blame blame = { .ns = culprit->ns };
    if (!find_place(culprit, &group->pieces, e->facts) ||
        !blame_find_subjects(&blame, culprit->cause, &group->pieces, e->profile))
        return false;
    memcpy(culprit->subjects, blame.subjects, sizeof culprit->subjects);
    if (group->joined_ns <= culprit->ns / 2)
        culprit->joined_in = 0;
    culprit->is_slowest_leg = culprit->stack && group->slowest_leg_ns > culprit->ns / 2;
    culprit_take_behind(culprit, &tally->behind, e->facts, 0, culprit->ns);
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
        if (!finish_group(tally, group) || !ARRAY_PUSH(out->list, group->culprit))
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
    behind_tally_release(&tally->behind);
    key_set_release(&tally->group_keys);
    key_set_release(&tally->share_keys);
}
