#include "recorder/session/late_tables.h"

#include "common/array.h"
#include "native/process/background.h"
#include "native/unwind/build.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Enough for libjvm.so under an emulator, and still an end to a file that is made to be slow. */
#define CPU_LIMIT_NS (120 * NS_PER_S)

struct job {
    struct late_table table;
    struct module_files files;
};

struct late_tables {
    ARRAY_OF(struct job) waiting;
    struct job current; /* the thread's, while `thread.running` */
    struct background thread;
    struct unwind_limit limit;
    _Atomic bool finished;
};

static void close_files(struct module_files files)
{
    close(files.fd);
    if (files.debug_fd >= 0)
        close(files.debug_fd);
}

static void *build(void *argument)
{
    struct late_tables *late = argument;
    struct job *job = &late->current;
    job->table.fd = unwind_table_build(job->files.fd, job->files.debug_fd, &late->limit);
    close_files(job->files);
    late->finished = true;
    return NULL;
}

/* If no thread can be started, the next call tries again. */
static void start_next(struct late_tables *late)
{
    if (late->thread.running || late->waiting.count == 0)
        return;
    late->current = late->waiting.items[0];
    if (background_try(&late->thread, build, late))
        memmove(late->waiting.items, late->waiting.items + 1,
                --late->waiting.count * sizeof *late->waiting.items);
}

struct late_tables *late_tables_new(void)
{
    struct late_tables *late = calloc(1, sizeof *late);
    if (late)
        late->limit.cpu_ns = CPU_LIMIT_NS;
    return late;
}

void late_tables_free(struct late_tables *late)
{
    if (!late)
        return;
    late->limit.cancelled = true;
    background_wait(&late->thread);
    if (late->finished && late->current.table.fd >= 0)
        close(late->current.table.fd);
    for (size_t i = 0; i < late->waiting.count; i++)
        close_files(late->waiting.items[i].files);
    free(late->waiting.items);
    free(late);
}

int late_tables_add(struct late_tables *late, struct module_map *map, const struct module *module)
{
    struct job job = { .table.module_id = module->id };
    (void)snprintf(job.table.name, sizeof job.table.name, "%s", module->name);
    if (!ARRAY_RESERVE(late->waiting, late->waiting.count + 1))
        return -ENOMEM;
    int rc = module_open_files(map, module, &job.files);
    if (rc < 0)
        return rc;
    late->waiting.items[late->waiting.count++] = job;
    start_next(late);
    return 0;
}

bool late_tables_take(struct late_tables *late, struct late_table *out)
{
    bool finished = late->finished;
    if (finished) {
        background_wait(&late->thread);
        *out = late->current.table;
        late->finished = false;
    }
    start_next(late);
    return finished;
}
