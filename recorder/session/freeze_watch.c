#include "recorder/session/freeze_watch.h"

#define CHECK_PERIOD_NS (50 * NS_PER_MS)

/* Whether it has used any CPU time since the last call. */
static bool has_run(struct freeze_watch *watch, const struct process *jvm)
{
    clockid_t clock;
    uint64_t before = watch->cpu_ns;
    watch->cpu_ns = clock_getcpuclockid(jvm->pid, &clock) == 0 ? clock_ns(clock) : 0;
    return watch->cpu_ns != before;
}

bool freeze_watch_check(struct freeze_watch *watch, const struct process *jvm, uint64_t last_heard)
{
    uint64_t now = monotonic_ns();
    if (now < watch->checked_at + CHECK_PERIOD_NS)
        return false;
    /* Finding a process's cgroups takes dozens of system calls, so cheaper signs come first. */
    bool heard = last_heard > watch->checked_at;
    bool frozen = !heard && (watch->frozen || !has_run(watch, jvm)) && process_frozen(jvm);
    if (!frozen)
        watch->running_at = heard ? last_heard : watch->frozen ? now : watch->checked_at;
    watch->checked_at = now;
    bool changed = frozen != watch->frozen;
    watch->frozen = frozen;
    return changed;
}
