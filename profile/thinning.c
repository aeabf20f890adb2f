#include "profile/thinning.h"

#include "common/protocol/stream_probes.h"

#include <stdlib.h>

bool thinning_init(struct thinning *t, const struct span_method *histograms, size_t count,
                   uint64_t room)
{
    t->shifts = calloc(count + 1, sizeof *t->shifts);
    for (size_t h = 0; t->shifts && h < count; h++) {
        uint64_t slower = 0;
        for (uint32_t b = HISTOGRAM_BUCKETS; b-- > 0;) {
            slower += histograms[h].buckets[b];
            t->shifts[h][b] = (uint8_t)keep_shift(slower, room);
        }
    }
    return t->shifts != NULL;
}

bool thinning_keeps(const struct thinning *t, uint32_t histogram, uint64_t time, uint64_t duration,
                    uint32_t *weight)
{
    uint32_t wanted = 1U << t->shifts[histogram][histogram_bucket(duration)];
    if (wanted <= *weight)
        return true;
    if (random_from(time + duration, time ^ wanted) % wanted >= *weight)
        return false;
    *weight = wanted;
    return true;
}
