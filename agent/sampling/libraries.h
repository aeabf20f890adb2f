/* The loaded libraries with their unwind tables, as the recorder sends them. */
#pragma once

#include "common/array.h"
#include "common/protocol/stream.h"
#include "common/search.h"
#include "native/unwind/unwind.h"

#include <stdatomic.h>

struct library {
    struct stream_module module;
    struct unwind_table table; /* no data until the recorder has built it */
};

/* By address, and never changed once published. */
struct library_list {
    size_t count;
    struct library items[];
};

/* A zeroed one is empty. Handlers read `current`; the rest belongs to the link's thread. */
struct libraries {
    _Atomic(struct library_list *) current;
    ARRAY_OF(struct library) mapped; /* every table, by its module's id */
};

/* Maps the table of the module with this id. It is used from the next list on. */
MUST_CHECK bool libraries_add_table(struct libraries *libraries, uint64_t id, int fd);
/* Replaces the list. `wait_for_readers` says whether what the old one used can now be freed. */
MUST_CHECK bool libraries_publish(struct libraries *libraries, const struct stream_module *modules,
                                  size_t count, bool (*wait_for_readers)(void *), void *context);
/* Once no handler can run. */
void libraries_release(struct libraries *libraries);

SIGNAL_SAFE static inline const struct library *library_at(const struct library_list *list,
                                                           uintptr_t pc)
{
    size_t count = list ? list->count : 0;
    size_t at = PARTITION_POINT(i, count, list->items[i].module.end <= pc);
    return at < count && list->items[at].module.start <= pc ? &list->items[at] : NULL;
}
