#include "common/text/suggest.h"

#include <ctype.h>
#include <string.h>

static bool same(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* The optimal string alignment distance, keeping only the last three rows of its table. */
size_t edit_distance(const char *a, const char *b, size_t limit)
{
    size_t a_length = strlen(a), b_length = strlen(b);
    if (a_length >= b_length + limit || b_length >= a_length + limit ||
        b_length > EDIT_DISTANCE_LONGEST)
        return limit;

    uint32_t rows[3][EDIT_DISTANCE_LONGEST + 1];
    for (size_t j = 0; j <= b_length; j++)
        rows[0][j] = (uint32_t)j;
    for (size_t i = 1; i <= a_length; i++) {
        uint32_t *row = rows[i % 3];
        const uint32_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        uint64_t least = row[0] = (uint32_t)i;
        for (size_t j = 1; j <= b_length; j++) {
            uint64_t best = min_u64(min_u64(above[j], row[j - 1]) + 1,
                                    above[j - 1] + !same(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1]))
                best = min_u64(best, two_above[j - 2] + 1);
            row[j] = (uint32_t)best;
            least = min_u64(least, best);
        }
        if (least >= limit)
            return limit;
    }
    return min_u64(rows[a_length % 3][b_length], limit);
}

void suggestion_consider(struct suggestion *s, const char *name)
{
    size_t too_far = s->best ? s->distance : (strlen(s->typed) + 1) / 3 + 1;
    size_t distance = edit_distance(s->typed, name, too_far);
    if (distance < too_far) {
        s->best = name;
        s->distance = distance;
    }
}

bool suggestion_append(const struct suggestion *s, const char *prefix, struct error *err)
{
    if (s->best)
        error_append(err, "; did you mean '%s%s'?", prefix, s->best);
    return s->best != NULL;
}
