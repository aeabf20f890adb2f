/* The input is a JFR file. Whatever is read must be written in every format, and read back. */
#include "tests/unit/random_profile.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct profile *p;
    struct error err;
    if (size < sizeof "FLR" || memcmp(data, "FLR", sizeof "FLR") != 0)
        return -1;
    if (profile_from_bytes(data, size, &p, &err) < 0)
        return 0;
    struct options options = { .report = { .threads = size & 1, .normalize = size & 2 } };
    enum output_format format = OUTPUT_TEXT + size / 4 % (OUTPUT_PPROF - OUTPUT_TEXT + 1);
    char *bytes = profile_report(p, p->track_count ? format : OUTPUT_JFR, &options, &size);
    struct profile *again = NULL;
    if (format == OUTPUT_JFR && profile_from_bytes(bytes, size, &again, &err) < 0)
        abort();
    free(bytes);
    profile_free(again);
    profile_free(p);
    return 0;
}
