/* What the files of this folder share while they make a profile's page. */
#pragma once

#include "analysis/analysis.h"
#include "converters/html/tree.h"

struct html_page {
    struct profile *profile;
    const struct view *view;
    const struct analysis *analysis;
    struct payload payload;
    struct html_tree tree;
    json_t *report;
    uint64_t step;          /* the nanoseconds that waits and requests are rounded to */
    uint64_t thinned;       /* the fast requests that were left out to keep the page small */
    int *series;            /* by timed method: its place among the page's series, or -1 */
    bool has_served_series; /* it is the first */
};

/* Each adds its part to `report`. When memory is short, they mark the payload as failed. */
void html_add_tracks(struct html_page *page);
void html_add_requests(struct html_page *page);
/* For html_add_requests(): it also appends a series to `list`. */
void html_add_served(struct html_page *page, json_t *list);
/* The title, findings and accounting. After the requests, which they refer to. */
void html_add_words(struct html_page *page);

/* The leaf of a thread's stack, which is under the thread's own frame with -t. */
uint32_t html_thread_stack(struct html_page *page, thread_id thread, stack_id stack);

/* A time as the page counts it; before the start it wraps, as COLUMN_RISING expects. */
static inline uint64_t html_time(const struct html_page *page, uint64_t time)
{
    return time - page->profile->start;
}

/* Orders by the first key, then the second. */
static inline int compare_keys(uint64_t a1, uint64_t b1, uint64_t a2, uint64_t b2)
{
    return a1 != b1 ? (a1 > b1) - (a1 < b1) : (a2 > b2) - (a2 < b2);
}
