/* Adds up the charges of many requests, by cause and by the method that is to blame. */
#pragma once

#include "analysis/request_split.h"

/* Set `evidence` in a zeroed one. */
struct culprit_tally {
    const struct evidence *evidence;
    struct behind_tally behind;
    struct key_set group_keys, share_keys;
    ARRAY_OF(struct culprit_group) groups;
    ARRAY_OF(struct endpoint_share) shares;
};

/* The culprit of one charge, with no time and no endpoint yet. */
struct culprit culprit_of(const struct charge *charge, uint32_t jvm);
/* Equal for those that count as one. */
uint64_t culprit_key(const struct culprit *culprit, const struct stack_facts *facts);

/* False when memory is short. */
MUST_CHECK bool culprit_tally_add(struct culprit_tally *tally, const struct charge *charge,
                                  uint32_t jvm, string_id endpoint);
/*
 * Adds what was behind the charges of the request that was split last, `weight` times. Each goes to
 * the group that is its culprit's key mixed with `name`. False when memory is short.
 */
MUST_CHECK bool tally_behind(struct behind_tally *tally, const struct request_splitter *s,
                             uint32_t jvm, uint32_t weight, string_id name);
/* Gives a culprit its part of such a tally, of `ns` at most. */
void culprit_take_behind(struct culprit *culprit, const struct behind_tally *tally,
                         const struct stack_facts *facts, string_id name, uint64_t ns);
/*
 * Gives the culprits, most first. Methods with `least_ns` or less are put together for each cause.
 * With `doubts_cpu`, CPU time that has no sample becomes unknown. Nothing can be added afterwards.
 * False when memory is short.
 */
MUST_CHECK bool culprit_tally_rank(struct culprit_tally *tally, uint64_t least_ns, bool doubts_cpu,
                                   struct culprits *out);
void culprit_tally_release(struct culprit_tally *tally);
