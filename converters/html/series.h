/* The points of one series of requests, and the columns that every series has. */
#pragma once

#include "converters/html/page.h"

struct point {
    uint64_t time, duration, paused;
    bool slow;
    size_t index; /* in the array that its request is in */
    bool open;
    enum served_source source; /* of a served request */
};

/* A zeroed one is empty. Release it with free(series.points.items). */
struct series {
    ARRAY_OF(struct point) points;
};

void series_add(struct html_page *page, struct series *series, struct point point);
/* Sorts the points by time and thins them, so further columns must be made after this. */
json_t *series_describe(struct html_page *page, struct series *series, const char *name,
                        uint64_t p50, uint64_t p99);
