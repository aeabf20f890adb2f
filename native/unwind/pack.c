#include "native/unwind/pack.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>
#include <uthash.h>

#define MAX_CODE_SPAN (UINT64_C(1) << 31)
#define MAX_RULES (1 << 16)

struct known_rule {
    struct unwind_rule rule;
    uint32_t number;
    UT_hash_handle hh;
};

struct packer {
    uint64_t base;
    struct known_rule *known;
    ARRAY_OF(struct unwind_rule) rules;
    ARRAY_OF(uint32_t) index;
    ARRAY_OF(uint32_t) rows;
    uint32_t last_rule;
};

/* The rule's number, or -errno. */
static int intern_rule(struct packer *packer, const struct unwind_rule *rule)
{
    struct known_rule *known = NULL;
    HASH_FIND(hh, packer->known, rule, sizeof *rule, known);
    if (known)
        return (int)known->number;
    if (packer->rules.count == MAX_RULES)
        return -EFBIG;
    known = malloc(sizeof *known);
    if (!known)
        return -ENOMEM;
    *known = (struct known_rule){ .rule = *rule, .number = (uint32_t)packer->rules.count };
    HASH_ADD(hh, packer->known, rule, sizeof *rule, known);
    if (!known->hh.tbl) {
        free(known);
        return -ENOMEM;
    }
    return ARRAY_PUSH(packer->rules, *rule) ? (int)known->number : -ENOMEM;
}

static int add_row(struct packer *packer, uint64_t address, const struct unwind_rule *rule)
{
    uint64_t offset = address - packer->base;
    int number = offset < MAX_CODE_SPAN ? intern_rule(packer, rule) : -EFBIG;
    if (number < 0)
        return number;
    while (packer->index.count <= offset >> UNWIND_BUCKET_BITS) {
        if (!ARRAY_PUSH(packer->index, (uint32_t)packer->rows.count))
            return -ENOMEM;
    }
    if (packer->rows.count > 0 && packer->last_rule == (uint32_t)number)
        return 0;
    packer->last_rule = (uint32_t)number;
    uint32_t row = (uint32_t)offset << UNWIND_RULE_BITS | (uint32_t)number;
    return ARRAY_PUSH(packer->rows, row) ? 0 : -ENOMEM;
}

static const struct rule_range *take_lowest(const rule_range_list *lists, size_t count,
                                            size_t *taken)
{
    const struct rule_range *lowest = NULL;
    size_t from = 0;
    for (size_t i = 0; i < count; i++) {
        if (taken[i] < lists[i].count &&
            (!lowest || lists[i].items[taken[i]].start < lowest->start)) {
            lowest = &lists[i].items[taken[i]];
            from = i;
        }
    }
    taken[from]++;
    return lowest;
}

static int add_rows(struct packer *packer, const rule_range_list *lists, size_t count)
{
    static const struct unwind_rule gap = { .cfa = CFA_NO_RULE };
    size_t taken[MAX_RANGE_LISTS] = { 0 };
    const struct rule_range *range = take_lowest(lists, count, taken);
    uint64_t covered = packer->base = range ? range->start : 0;
    int rc = 0;
    for (; range && rc == 0; range = take_lowest(lists, count, taken)) {
        if (range->end <= max_u64(covered, range->start))
            continue;
        if (range->start > covered)
            rc = add_row(packer, covered, &gap);
        if (rc == 0)
            rc = add_row(packer, max_u64(covered, range->start), &range->rule);
        covered = range->end;
    }
    if (rc == 0)
        rc = add_row(packer, covered, &gap);
    if (rc == 0 && !ARRAY_PUSH(packer->index, (uint32_t)packer->rows.count))
        rc = -ENOMEM;
    return rc;
}

static int write_sealed(const struct packer *packer)
{
    struct unwind_header header = { .magic = UNWIND_MAGIC,
                                    .rule_count = (uint32_t)packer->rules.count,
                                    .bucket_count = (uint32_t)packer->index.count - 1,
                                    .row_count = (uint32_t)packer->rows.count,
                                    .base = packer->base };
    struct iovec parts[] = {
        { &header, sizeof header },
        { packer->rules.items, packer->rules.count * sizeof(struct unwind_rule) },
        { packer->index.items, packer->index.count * sizeof(uint32_t) },
        { packer->rows.items, packer->rows.count * sizeof(uint32_t) },
    };
    size_t size = 0;
    for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
        size += parts[i].iov_len;
    int fd = memfd_create("everytick-unwind", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0)
        return -errno;
    errno = ENOSPC; /* for a short write */
    if (pwritev(fd, parts, ARRAY_SIZE(parts), 0) == (ssize_t)size &&
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE | F_SEAL_SEAL) == 0)
        return fd;
    int rc = -errno;
    close(fd);
    return rc;
}

int unwind_table_pack(const rule_range_list *lists, size_t count)
{
    struct packer packer = { 0 };
    int rc = add_rows(&packer, lists, min_u64(count, MAX_RANGE_LISTS));
    if (rc == 0)
        rc = write_sealed(&packer);
    struct known_rule *known = packer.known;
    HASH_CLEAR(hh, packer.known);
    while (known) {
        struct known_rule *next = known->hh.next;
        free(known);
        known = next;
    }
    free(packer.rules.items);
    free(packer.index.items);
    free(packer.rows.items);
    return rc;
}
