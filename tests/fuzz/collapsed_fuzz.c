/* The input is collapsed stacks, perhaps in gzip. What we write of them must have the same total.
 */
#include "profile/accounting.h"
#include "tests/unit/random_profile.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct profile *p;
    struct error err;
    if (profile_from_bytes(data, size, &p, &err) < 0)
        return 0;
    struct options options = { .report = { .annotate = size & 1,
                                           .simple = size & 2,
                                           .normalize = size & 4,
                                           .reverse = size & 8 } };
    char *text = profile_report(p, OUTPUT_COLLAPSED, &options, &size);
    struct profile *again = NULL;
    bool has_comment = strchr(text, '#') != NULL;
    if (size && !p->end && !has_comment &&
        (profile_from_bytes(text, size, &again, &err) < 0 || again->partial ||
         track_sums(again->tracks).weight != track_sums(p->tracks).weight))
        abort();
    free(text);
    profile_free(again);
    profile_free(p);
    return 0;
}
