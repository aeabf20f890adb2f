#include "agent/sampling/libraries.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

bool libraries_add_table(struct libraries *libraries, uint64_t id, int fd)
{
    off_t size = lseek(fd, 0, SEEK_END);
    if (size <= 0 || !ARRAY_RESERVE(libraries->mapped, libraries->mapped.count + 1))
        return false;
    void *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    return data != MAP_FAILED &&
           ARRAY_PUSH(libraries->mapped,
                      (struct library){ .module.id = id, .table = { data, size } });
}

static void unmap(const struct library *library)
{
    munmap((void *)library->table.data, library->table.size);
}

static int by_id(const void *a, const void *b)
{
    uint64_t left = ((const struct library *)a)->module.id;
    uint64_t right = ((const struct library *)b)->module.id;
    return (left > right) - (left < right);
}

bool libraries_publish(struct libraries *libraries, const struct stream_module *modules,
                       size_t count, bool (*wait_for_readers)(void *), void *context)
{
    struct library_list *list = calloc(1, sizeof *list + count * sizeof list->items[0]);
    if (!list)
        return false;

    /* A mapped table's `end` notes whether the new list uses it. */
    struct library *mapped = libraries->mapped.items;
    size_t mapped_count = libraries->mapped.count;
    for (size_t i = 0; i < mapped_count; i++)
        mapped[i].module.end = 0;
    if (mapped_count)
        qsort(mapped, mapped_count, sizeof *mapped, by_id);
    for (list->count = 0; list->count < count; list->count++) {
        struct library *library = &list->items[list->count];
        library->module = modules[list->count];
        struct library *table =
            mapped_count ? bsearch(library, mapped, mapped_count, sizeof *mapped, by_id) : NULL;
        if (table) {
            library->table = table->table;
            table->module.end = library->module.end;
        }
    }

    struct library_list *old = atomic_exchange(&libraries->current, list);
    if (!wait_for_readers(context))
        return true; /* a debugger holds some thread inside a handler: leak, rather than crash */
    free(old);
    libraries->mapped.count = 0;
    for (size_t i = 0; i < mapped_count; i++) {
        if (mapped[i].module.end)
            mapped[libraries->mapped.count++] = mapped[i];
        else
            unmap(&mapped[i]);
    }
    return true;
}

void libraries_release(struct libraries *libraries)
{
    for (size_t i = 0; i < libraries->mapped.count; i++)
        unmap(&libraries->mapped.items[i]);
    free(libraries->mapped.items);
    free(atomic_exchange(&libraries->current, NULL));
}
