#include "analysis/request_shares.h"

#include "analysis/culprits.h"

bool request_shares_add(struct served_report *report, struct request_split *split,
                        const struct stack_facts *facts, const struct charge *charges, size_t count,
                        const struct request *request)
{
    struct key_set keys = { 0 };
    bool ok = ARRAY_RESERVE(report->shares, report->shares.count + count);
    split->first_share = report->shares.count;
    for (size_t i = 0; ok && i < count; i++) {
        struct culprit culprit = culprit_of(&charges[i], request->jvm);
        uint64_t key = culprit_key(&culprit, facts);
        uint32_t number = key_set_add(&keys, key);
        ok = number != 0;
        if (number > split->share_count)
            report->shares.items[split->first_share + split->share_count++] =
                (struct request_share){ .key = key, .cause = culprit.cause, .jvm = culprit.jvm };
        if (ok)
            report->shares.items[split->first_share + number - 1].ns +=
                charges[i].piece.ns * max_u64(request->weight, 1);
    }
    report->shares.count += split->share_count;
    key_set_release(&keys);
    return ok;
}

static bool has_own_culprit(const struct served_report *report, const struct stack_facts *facts,
                            uint64_t key)
{
    for (size_t i = 0; i < report->culprits.list.count; i++)
        if (culprit_key(&report->culprits.list.items[i], facts) == key)
            return true;
    return false;
}

uint64_t request_share_of(const struct served_report *report, const struct request_split *split,
                          const struct stack_facts *facts, const struct culprit *culprit)
{
    uint64_t key = culprit_key(culprit, facts);
    uint64_t ns = 0;
    for (size_t i = 0; i < split->share_count; i++) {
        const struct request_share *share = &report->shares.items[split->first_share + i];
        bool may_be_in_it =
            culprit->spread && share->cause == culprit->cause && share->jvm == culprit->jvm;
        if (share->key == key || (may_be_in_it && !has_own_culprit(report, facts, share->key)))
            ns = end_of(ns, share->ns);
    }
    return ns;
}
