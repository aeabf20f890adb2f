/* The fields that end an event with a histogram: count, totalTime, longestTime and buckets. */
#pragma once

#include "converters/jfr/values.h"
#include "profile/spans.h"

void put_histogram_fields(struct buffer *b, const struct span_method *histogram);
/* Replaces all but the name. */
void get_histogram_fields(struct jfr_chunk *chunk, const struct record *e,
                          struct span_method *histogram);
