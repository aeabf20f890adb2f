/* The buckets are text, "LEAST_NS:CALLS ...", because `jfr print` fails on arrays of numbers. */
#include "converters/jfr/histograms.h"

#include <inttypes.h>
#include <stdio.h>

void put_histogram_fields(struct buffer *b, const struct span_method *histogram)
{
    struct buffer text = { 0 };
    for (uint32_t i = 0; i < HISTOGRAM_BUCKETS; i++) {
        char pair[48];
        if (histogram->buckets[i])
            put_bytes(&text, pair,
                      (size_t)snprintf(pair, sizeof pair, "%" PRIu64 ":%" PRIu64 " ",
                                       histogram_floor(i), histogram->buckets[i]));
    }
    put_bytes(&text, "", 1);
    b->failed |= text.failed;
    PUT_VALUES(b, histogram->count, histogram->total_ns, histogram->max_ns);
    put_string(b, text.failed ? "" : (const char *)text.bytes.items);
    free(text.bytes.items);
}

void get_histogram_fields(struct jfr_chunk *chunk, const struct record *e,
                          struct span_method *histogram)
{
    histogram->count = number_of(e, F_count);
    histogram->total_ns = number_of(e, F_totalTime);
    histogram->max_ns = number_of(e, F_longestTime);
    memset(histogram->buckets, 0, sizeof histogram->buckets);
    for (const char *at = chars_of(chunk, e, F_buckets); *at;) {
        char *end;
        uint64_t least = strtoull(at, &end, 10);
        if (*end != ':')
            return;
        histogram->buckets[histogram_bucket(least)] += strtoull(end + 1, &end, 10);
        at = end;
    }
}
