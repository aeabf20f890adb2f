#include "native/unwind/table.h"

#include "common/search.h"

/* Every number in the table is checked before it is used. */
struct unwind_rule unwind_find_rule(const struct unwind_table *table, uint64_t address)
{
    const struct unwind_rule none = { 0 };
    if (!table || !table->data || table->size < sizeof(struct unwind_header))
        return none;
    const struct unwind_header header = *(const struct unwind_header *)table->data;
    uint64_t needed = sizeof header + (uint64_t)header.rule_count * sizeof none +
                      ((uint64_t)header.bucket_count + 1 + header.row_count) * sizeof(uint32_t);
    uint64_t offset = address - header.base;
    uint64_t bucket = offset >> UNWIND_BUCKET_BITS;
    if (header.magic != UNWIND_MAGIC || needed > table->size || bucket >= header.bucket_count)
        return none;

    const struct unwind_rule *rules = (const void *)((const char *)table->data + sizeof header);
    const uint32_t *index = (const void *)(rules + header.rule_count);
    const uint32_t *rows = index + header.bucket_count + 1;
    const uint32_t rule_mask = (UINT32_C(1) << UNWIND_RULE_BITS) - 1;
    uint32_t key = (uint32_t)offset << UNWIND_RULE_BITS | rule_mask;
    uint32_t low = index[bucket];
    uint32_t high = index[bucket + 1];
    if (low > high || high > header.row_count)
        return none;
    size_t after = low + PARTITION_POINT(i, high - low, rows[low + i] <= key);
    uint32_t rule = after > 0 ? rows[after - 1] & rule_mask : header.rule_count;
    return rule < header.rule_count ? rules[rule] : none;
}
