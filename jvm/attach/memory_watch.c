#include "jvm/attach/memory_watch.h"

#include "common/array.h"
#include "native/process/headroom.h"
#include "native/process/proc_text.h"
#include "profile/amount.h"

#include <fcntl.h>
#include <linux/oom.h>
#include <stdio.h>
#include <unistd.h>

#define SHORTEST_PERIOD_NS (20 * NS_PER_MS)
#define LONGEST_PERIOD_NS NS_PER_S

enum {
    SAVING_BYTES = 8 << 20, /* to write a small recording */
    /* The recorder's memory beyond these is taken for the recording, and saving may double that. */
    SYMBOL_BYTES = 20 << 20,
    /* The fastest that memory is expected to go, 1 GB a second, which sets the next check. */
    BYTES_PER_NS = 1
};

struct memory_watch {
    ARRAY_OF(struct cgroup) groups; /* whose descriptors and paths it owns */
    uint64_t due;
    uint64_t had_room; /* when */
};

static void keep_if_shared(void *context, const struct cgroup *group)
{
    struct memory_watch *watch = context;
    if (!group->holds_us || faccessat(group->fd, "memory.stat", R_OK, 0) != 0)
        return;
    struct cgroup copy = *group;
    copy.fd = fcntl(group->fd, F_DUPFD_CLOEXEC, 0);
    copy.path = strdup(group->path);
    if (copy.fd >= 0 && copy.path && ARRAY_PUSH(watch->groups, copy))
        return;
    if (copy.fd >= 0)
        close(copy.fd);
    free((void *)copy.path);
}

struct memory_watch *memory_watch_new(const struct process *jvm)
{
    int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (score >= 0) {
        dprintf(score, "%d", OOM_SCORE_ADJ_MAX);
        close(score);
    }
    struct memory_watch *watch = calloc(1, sizeof *watch);
    if (watch)
        cgroup_each(jvm->proc_fd, jvm->root_fd, "memory", keep_if_shared, watch);
    return watch;
}

static uint64_t bytes_for_saving(void)
{
    char *status = file_read_at(AT_FDCWD, "/proc/self/status");
    uint64_t own = (uint64_t)proc_number(proc_after(status, "\nRssAnon:"), 0) << 10;
    free(status);
    return SAVING_BYTES + own - min_u64(own, SYMBOL_BYTES);
}

bool memory_watch_is_low(struct memory_watch *watch, struct error *why)
{
    uint64_t now = monotonic_ns();
    if (!watch || now < watch->due)
        return false;
    struct limit tightest;
    if (!headroom_of_machine_memory(&tightest))
        tightest.free = UINT64_MAX;
    for (size_t i = 0; i < watch->groups.count; i++) {
        struct limit limit;
        if (headroom_of_cgroup_memory(&watch->groups.items[i], &limit) &&
            limit.free < tightest.free)
            tightest = limit;
    }
    uint64_t needed = bytes_for_saving();
    if (tightest.free >= needed || !watch->had_room)
        watch->had_room = now;
    if (tightest.free >= needed || (tightest.stale && now - watch->had_room < STATISTICS_LAG_NS)) {
        uint64_t safe_ns = (tightest.free - min_u64(tightest.free, needed)) / BYTES_PER_NS;
        watch->due = now + min_u64(max_u64(safe_ns, SHORTEST_PERIOD_NS), LONGEST_PERIOD_NS);
        return false;
    }
    (void)error_say(why, 0,
                    "the recording ended early, to leave the JVM its memory: %s is %s, with %s "
                    "free; %s, or run everytick outside the JVM's container",
                    tightest.name, amount(tightest.maximum, UNIT_BYTES).text,
                    amount(tightest.free, UNIT_BYTES).text, tightest.fix);
    return true;
}

void memory_watch_free(struct memory_watch *watch)
{
    if (!watch)
        return;
    for (size_t i = 0; i < watch->groups.count; i++) {
        close(watch->groups.items[i].fd);
        free((void *)watch->groups.items[i].path);
    }
    free(watch->groups.items);
    free(watch);
}
