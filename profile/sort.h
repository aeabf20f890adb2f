/* Sorting what is most often in order already, as a thread's events are. */
#pragma once

#include <stddef.h>

/* qsort, unless one pass finds the items in order. */
void sort_if_needed(void *items, size_t count, size_t size,
                    int (*compare)(const void *, const void *));
