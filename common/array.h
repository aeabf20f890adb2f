/* Growable arrays whose growth can fail without ending the process. */
#pragma once

#include "common/base.h"

/* A zeroed one is empty. Release it with free(array.items). */
#define ARRAY_OF(type)                                                                             \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

/* Makes room for `wanted` items in all. False, with the array as it was, when memory is short. */
#define ARRAY_RESERVE(array, wanted)                                                               \
    ((wanted) <= (array).capacity ||                                                               \
     array_grow(&(array).items, &(array).capacity, (wanted), sizeof *(array).items))

/* Appends a value. False when memory is short. */
#define ARRAY_PUSH(array, ...)                                                                     \
    (ARRAY_RESERVE(array, (array).count + 1) &&                                                    \
     ((array).items[(array).count++] = (__VA_ARGS__), true))

MUST_CHECK bool array_grow(void *items_pointer, size_t *capacity, size_t wanted, size_t item_size);
