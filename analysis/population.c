#include "analysis/population.h"

#include "analysis/arithmetic.h"
#include "common/search.h"

#include <stdlib.h>

static int compare_members(const void *left, const void *right)
{
    const struct member *a = left;
    const struct member *b = right;
    if (a->group != b->group)
        return a->group < b->group ? -1 : 1;
    return compare_u64(a, b);
}

void members_sort(struct member *members, size_t count)
{
    qsort(members, count, sizeof *members, compare_members);
}

void population_add_histogram(struct population *all, const struct span_method *histogram)
{
    for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++)
        all->buckets[i] += histogram->buckets[i];
    all->count += histogram->count;
    all->total_ns += histogram->total_ns;
    all->max_ns = max_u64(all->max_ns, histogram->max_ns);
}

void population_count_kept(struct population *all)
{
    for (size_t i = 0; i < all->kept_count; i++) {
        const struct member *member = &all->kept[i];
        all->buckets[histogram_bucket(member->duration)] += member->weight;
        all->count += member->weight;
        all->total_ns += member->duration * member->weight;
        all->max_ns = member->duration;
    }
}

/* The bucket that holds this rank. `*rank` becomes its rank within the bucket. */
static uint32_t bucket_of_rank(const uint64_t *buckets, uint64_t *rank)
{
    for (uint32_t bucket = 0; bucket < HISTOGRAM_BUCKETS - 1; bucket++) {
        if (*rank <= buckets[bucket])
            return bucket;
        *rank -= buckets[bucket];
    }
    return HISTOGRAM_BUCKETS - 1;
}

static uint64_t bucket_middle(uint32_t bucket)
{
    return (histogram_floor(bucket) + histogram_floor(bucket + 1)) / 2;
}

static size_t kept_shorter_than(const struct population *all, uint64_t duration)
{
    return PARTITION_POINT(i, all->kept_count, all->kept[i].duration < duration);
}

uint64_t population_at_rank(const struct population *all, uint64_t rank)
{
    if (!all->count)
        return 0;
    uint32_t bucket = bucket_of_rank(all->buckets, &rank);
    size_t first = kept_shorter_than(all, histogram_floor(bucket));
    uint64_t ceiling = bucket < HISTOGRAM_BUCKETS - 1 ? histogram_floor(bucket + 1) : UINT64_MAX;
    size_t kept = kept_shorter_than(all, ceiling) - first;
    if (!kept)
        return min_u64(bucket_middle(bucket), all->max_ns);
    uint64_t at = scale_u64(rank - 1, kept, all->buckets[bucket]);
    return all->kept[first + min_u64(at, kept - 1)].duration;
}

static uint64_t percentile(const struct population *all, unsigned thousandths)
{
    return population_at_rank(all, permille_rank(all->count, thousandths));
}

struct latency population_latency(const struct population *all)
{
    return (struct latency){ .count = all->count,
                             .total_ns = all->total_ns,
                             .p50_ns = percentile(all, 500),
                             .p90_ns = percentile(all, 900),
                             .p99_ns = percentile(all, 990),
                             .p999_ns = percentile(all, 999),
                             .max_ns = all->max_ns };
}

void population_take_out_pauses(struct population *all, const struct member *member,
                                uint64_t pause_ns)
{
    uint64_t *from = &all->buckets[histogram_bucket(member->duration)];
    uint64_t moved = min_u64(*from, member->weight);
    *from -= moved;
    all->buckets[histogram_bucket(member->duration - pause_ns)] += moved;
}

uint64_t population_p99_without_pauses(const struct population *all, uint64_t p99_ns)
{
    uint64_t rank = permille_rank(all->count, 990);
    uint32_t bucket = bucket_of_rank(all->buckets, &rank);
    return bucket >= histogram_bucket(p99_ns) ? p99_ns : bucket_middle(bucket);
}
