/* Who ended each wait of a track, as the page's Wakers tab shows it. */
#pragma once

#include "converters/html/page.h"

/* A zeroed one is empty. */
struct html_wakers {
    /* By event of the track: the event whose waker is to blame. NULL if no wait has a waker. */
    const struct event **released_by;
    uint32_t *roots; /* by thread: the node that names it, or its pool */
};

/* Marks the payload as failed when memory is short. Release it either way. */
void html_wakers_find(struct html_wakers *w, struct html_page *page, const struct track *track);
void html_wakers_release(struct html_wakers *w);
/* The leaf of a wait's waker stack, under its thread's name. A wait with no waker has one too. */
uint32_t html_waker_leaf(const struct html_wakers *w, struct html_page *page,
                         const struct event *wait);
