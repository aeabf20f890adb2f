#include "analysis/arithmetic.h"

uint64_t scale_u64(uint64_t value, uint64_t numerator, uint64_t denominator)
{
    unsigned __int128 scaled = denominator ? (unsigned __int128)value * numerator / denominator : 0;
    return scaled > UINT64_MAX ? UINT64_MAX : (uint64_t)scaled;
}

uint64_t permille_rank(uint64_t count, unsigned thousandths)
{
    return count - scale_u64(count, 1000 - thousandths, 1000);
}

int compare_u64(const void *a, const void *b)
{
    uint64_t x = *(const uint64_t *)a;
    uint64_t y = *(const uint64_t *)b;
    return (x > y) - (x < y);
}
