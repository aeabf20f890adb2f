#include "native/perf/counters.h"

#include "common/array.h"
#include "native/perf/events.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

static const char *const NAMES[] = { "cycles",        "instructions",     "branches",
                                     "branch-misses", "cache-references", "cache-misses",
                                     "page-faults",   "context-switches", "cpu-migrations" };

struct counter_set {
    struct perf_event event;
    bool failed; /* on any thread, which would make the total wrong */
    uint64_t base;
    ARRAY_OF(int) fds;
};

struct perf_counters {
    struct counter_set sets[ARRAY_SIZE(NAMES)];
    ARRAY_OF(pid_t) tids;
    bool out_of_memory;
};

static void note_thread(void *counters, pid_t tid)
{
    struct perf_counters *c = counters;
    c->out_of_memory |= !ARRAY_PUSH(c->tids, tid);
}

static void close_set(struct counter_set *set)
{
    while (set->fds.count > 0)
        close(set->fds.items[--set->fds.count]);
}

static void open_set(struct counter_set *set, const pid_t *tids, size_t count)
{
    struct perf_event_attr attributes = perf_event_attributes(&set->event);
    attributes.sample_period = 0;
    attributes.disabled = false;
    attributes.inherit = true;
    attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    set->failed = !ARRAY_RESERVE(set->fds, count);
    for (size_t i = 0; i < count && !set->failed; i++) {
        int fd = perf_event_open(&attributes, tids[i], -1);
        if (fd >= 0)
            set->fds.items[set->fds.count++] = fd;
        set->failed = fd < 0 && fd != -ESRCH;
    }
    if (set->failed)
        close_set(set);
}

struct perf_counters *perf_counters_new(const struct process *process, bool user_only)
{
    struct perf_counters *c = calloc(1, sizeof *c);
    if (!c)
        return NULL;
    /* Listed first: a thread born later inherits its counters, and must not get a second set. */
    (void)process_each_thread(process, note_thread, c);
    for (size_t i = 0; i < ARRAY_SIZE(NAMES); i++) {
        struct counter_set *set = &c->sets[i];
        struct error err;
        set->failed = c->out_of_memory || perf_event_parse(NAMES[i], &set->event, &err) < 0 ||
                      (user_only && set->event.in_syscalls);
        set->event.user_only = user_only;
        if (!set->failed)
            open_set(set, c->tids.items, c->tids.count);
    }
    return c;
}

void perf_counters_free(struct perf_counters *c)
{
    if (!c)
        return;
    for (size_t i = 0; i < ARRAY_SIZE(NAMES); i++) {
        close_set(&c->sets[i]);
        free(c->sets[i].fds.items);
    }
    free(c->tids.items);
    free(c);
}

bool perf_counters_have_hardware(const struct perf_counters *c)
{
    return !c->sets[0].failed;
}

static uint64_t read_set(const struct counter_set *set)
{
    double total = 0;
    for (size_t i = 0; i < set->fds.count; i++) {
        struct {
            uint64_t value, enabled, running;
        } count;
        if (read(set->fds.items[i], &count, sizeof count) == sizeof count && count.running)
            total += (double)count.value * ((double)count.enabled / (double)count.running);
    }
    return (uint64_t)total;
}

void perf_counters_read(struct perf_counters *c,
                        void (*visit)(void *context, const char *name, uint64_t value),
                        void *context)
{
    for (size_t i = 0; i < ARRAY_SIZE(NAMES); i++) {
        struct counter_set *set = &c->sets[i];
        if (set->failed)
            continue;
        uint64_t total = max_u64(read_set(set), set->base);
        visit(context, NAMES[i], total - set->base);
        set->base = total;
    }
}
