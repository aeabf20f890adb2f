#include "common/text/suggest.h"

#include <ctype.h>
#include <string.h>

enum {
    LONGEST = 40
};

static bool same(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, replacements and swaps of neighbours. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    uint8_t cost[LONGEST + 1][LONGEST + 1] = { 0 };
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            uint64_t best = i + j;
            if (i > 0 && j > 0) {
                best = min_u64(cost[i - 1][j], cost[i][j - 1]) + 1;
                best = min_u64(best, cost[i - 1][j - 1] + !same(a[i - 1], b[j - 1]));
            }
            if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1]))
                best = min_u64(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (uint8_t)best;
        }
    }
    return cost[a_length][b_length];
}

void suggestion_consider(struct suggestion *s, const char *name)
{
    size_t typed_length = strlen(s->typed);
    size_t name_length = strlen(name);
    if (typed_length > LONGEST || name_length > LONGEST)
        return;
    size_t distance = edit_distance(s->typed, typed_length, name, name_length);
    if (distance <= (typed_length + 1) / 3 && (!s->best || distance < s->distance)) {
        s->best = name;
        s->distance = distance;
    }
}

bool suggestion_append(const struct suggestion *s, const char *prefix, struct error *err)
{
    if (s->best)
        error_say(err, 0, "%s; did you mean '%s%s'?", err->message, prefix, s->best);
    return s->best != NULL;
}
