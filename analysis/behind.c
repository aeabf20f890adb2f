#include "analysis/behind.h"

#include "analysis/blame.h"

#include <ctype.h>
#include <string.h>

struct behind_group {
    uint64_t ns;
    uint32_t last_entry; /* entries are numbered from 1 */
};

/* The parts with the same holder, cause, method, and peer or file. */
struct behind_entry {
    struct behind sum;
    uint64_t lead_ns; /* by which the line of `sum` is ahead of the method's other lines */
    uint32_t holder;
    uint32_t earlier_entry; /* of its group */
};

uint32_t pool_name_hash(const struct profile *p, thread_id thread)
{
    static const char UNNAMED[] = "Thread-";
    const char *name = profile_text(p, thread_at(p, thread)->name);
    size_t length = strlen(name);
    while (length && isdigit((unsigned char)name[length - 1]))
        length--;
    if (!length || !name[length] || strncmp(name, UNNAMED, sizeof UNNAMED - 1) == 0)
        return 0;
    return id_hash_bytes(name, length) | 1;
}

uint64_t thread_family(const struct profile *p, thread_id thread)
{
    uint32_t pool = pool_name_hash(p, thread);
    return key_pair(pool, pool ? thread_at(p, thread)->jvm : thread);
}

const char *relation_key(enum relation relation)
{
    static const char *const keys[] = {
        [RELATION_AWAITED] = "awaited",     [RELATION_HELD_LOCK] = "held_lock",
        [RELATION_HELD_POOL] = "held_pool", [RELATION_USING_POOL] = "using_pool",
        [RELATION_AHEAD] = "ahead",
    };
    return keys[relation];
}

static uint64_t mix_doing(uint64_t key, const struct stack_facts *facts, const struct doing *doing)
{
    return hash_mix(
        key, key_pair(doing->relation << 8 | doing->cause, site_method(facts, doing->stack)));
}

/* Boyer and Moore's majority vote, by time: a line with over half of it is the one that stays. */
static void add_to_entry(struct behind_entry *entry, const struct behind *behind, bool same_line)
{
    uint64_t ns = end_of(entry->sum.ns, behind->ns);
    bool several = entry->sum.several_threads ||
                   (entry->sum.ns && entry->sum.root.thread != behind->root.thread);
    if (!entry->sum.ns || (!same_line && behind->ns > entry->lead_ns))
        entry->sum = *behind;
    entry->lead_ns =
        same_line ? end_of(entry->lead_ns, behind->ns) : distance_u64(entry->lead_ns, behind->ns);
    entry->sum.ns = ns;
    entry->sum.several_threads = several;
}

bool behind_tally_add(struct behind_tally *tally, const struct profile *p,
                      const struct stack_facts *facts, uint64_t group_key,
                      const struct behind *behind)
{
    const struct doing *root = &behind->root;
    uint64_t holder_key = hash_mix(hash_mix(group_key, root->endpoint),
                                   root->endpoint ? 0 : thread_family(p, root->thread));
    uint64_t entry_key =
        hash_mix(mix_doing(mix_doing(holder_key, facts, root), facts, &behind->via),
                 waited_on(p, root->attributes).name);
    if (!ARRAY_RESERVE(tally->groups, tally->groups.count + 1) ||
        !ARRAY_RESERVE(tally->holder_ns, tally->holder_ns.count + 1) ||
        !ARRAY_RESERVE(tally->entries, tally->entries.count + 1))
        return false;
    uint32_t group = key_set_add(&tally->group_keys, group_key);
    uint32_t holder = key_set_add(&tally->holder_keys, holder_key);
    uint32_t number = key_set_add(&tally->entry_keys, entry_key);
    if (!group || !holder || !number)
        return false;
    if (group > tally->groups.count)
        tally->groups.items[tally->groups.count++] = (struct behind_group){ 0 };
    if (holder > tally->holder_ns.count)
        tally->holder_ns.items[tally->holder_ns.count++] = 0;
    struct behind_group *total = &tally->groups.items[group - 1];
    if (number > tally->entries.count) {
        tally->entries.items[tally->entries.count++] =
            (struct behind_entry){ .holder = holder, .earlier_entry = total->last_entry };
        total->last_entry = number;
    }
    struct behind_entry *entry = &tally->entries.items[number - 1];
    add_to_entry(entry, behind,
                 site_line(facts, entry->sum.root.stack) == site_line(facts, root->stack));
    total->ns = end_of(total->ns, behind->ns);
    tally->holder_ns.items[holder - 1] = end_of(tally->holder_ns.items[holder - 1], behind->ns);
    return true;
}

static void rank(struct behind_list *list, struct behind behind)
{
    for (size_t i = 0; i < list->count; i++) {
        struct behind held = list->items[i];
        if (behind.ns > held.ns) {
            list->items[i] = behind;
            behind = held;
        }
    }
    if (behind.ns && list->count < BEHIND_LISTED)
        list->items[list->count++] = behind;
}

struct behind_list behind_tally_top(const struct behind_tally *tally, uint64_t group_key,
                                    uint64_t room_ns)
{
    struct behind_list list = { 0 };
    uint32_t group = key_set_find(&tally->group_keys, group_key);
    if (!group)
        return list;
    const struct behind_group *total = &tally->groups.items[group - 1];
    uint64_t fitted_ns = min_u64(total->ns, room_ns);
    for (uint32_t number = total->last_entry; number;) {
        const struct behind_entry *entry = &tally->entries.items[number - 1];
        struct behind behind = entry->sum;
        behind.ns = scale_u64(behind.ns, fitted_ns, total->ns);
        behind.holder_ns =
            scale_u64(tally->holder_ns.items[entry->holder - 1], fitted_ns, total->ns);
        rank(&list, behind);
        number = entry->earlier_entry;
    }
    return list;
}

void behind_tally_release(struct behind_tally *tally)
{
    key_set_release(&tally->group_keys);
    key_set_release(&tally->holder_keys);
    key_set_release(&tally->entry_keys);
    free(tally->groups.items);
    free(tally->holder_ns.items);
    free(tally->entries.items);
    *tally = (struct behind_tally){ 0 };
}
