#include "native/process/cpu_quota.h"

#include "common/text/printable.h"
#include "native/process/proc_text.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

void cgroup_quota_refresh(struct cgroup_quota *quota)
{
    int64_t us, period_us;
    if (quota->unified) {
        char *text = file_read_at(quota->folder_fd, "cpu.max"); /* "50000 100000", "max 100000" */
        us = text ? proc_number(text, 0) : 0;
        period_us = text ? proc_number(text, 1) : 0;
        free(text);
    } else {
        us = file_read_number(quota->folder_fd, "cpu.cfs_quota_us", -1);
        period_us = file_read_number(quota->folder_fd, "cpu.cfs_period_us", 0);
    }
    bool is_set = us > 0 && period_us > 0;
    quota->ns = is_set ? (uint64_t)us * NS_PER_US : 0;
    quota->period_ns = is_set ? (uint64_t)period_us * NS_PER_US : 0;
}

bool cgroup_quota_counts(const struct cgroup_quota *quota, struct throttle_counts *out)
{
    char text[1024] = "\n";
    if (pread(quota->stat_fd, text + 1, sizeof text - 2, 0) <= 0)
        return false;
    *out = (struct throttle_counts){
        .periods = proc_number(proc_after(text, "\nnr_periods "), 0),
        .throttled_periods = proc_number(proc_after(text, "\nnr_throttled "), 0),
        .throttled_ns = quota->unified
                            ? proc_number(proc_after(text, "\nthrottled_usec "), 0) * NS_PER_US
                            : (uint64_t)proc_number(proc_after(text, "\nthrottled_time "), 0),
    };
    return true;
}

static void close_quota(const struct cgroup_quota *quota)
{
    if (quota->folder_fd >= 0)
        close(quota->folder_fd);
    if (quota->stat_fd >= 0)
        close(quota->stat_fd);
}

void cgroup_quotas_add(struct cgroup_quotas *quotas, const struct cgroup *group)
{
    struct cgroup_quota quota = { .folder_fd = group->fd, .unified = group->unified };
    cgroup_quota_refresh(&quota);
    size_t at = 0;
    while (at < quotas->count && cgroup_quota_cpus(&quotas->items[at]) <= cgroup_quota_cpus(&quota))
        at++;
    if (!quota.ns || at == MAX_QUOTAS)
        return;
    quota.folder_fd = fcntl(group->fd, F_DUPFD_CLOEXEC, 0);
    quota.stat_fd = process_reopen_regular(file_open_in_root(group->fd, "cpu.stat", O_PATH));
    (void)snprintf(quota.path, sizeof quota.path, "%s", group->path);
    (void)text_make_printable(quota.path, sizeof quota.path, ONE_LINE);
    if (quotas->count == MAX_QUOTAS)
        close_quota(&quotas->items[--quotas->count]);
    memmove(&quotas->items[at + 1], &quotas->items[at], (quotas->count++ - at) * sizeof quota);
    quotas->items[at] = quota;
}

static void visit(void *quotas, const struct cgroup *group)
{
    cgroup_quotas_add(quotas, group);
}

void cgroup_quotas_open(const struct process *process, struct cgroup_quotas *out)
{
    out->count = 0;
    cgroup_each(process->proc_fd, process->root_fd, "cpu", visit, out);
}

void cgroup_quotas_close(struct cgroup_quotas *quotas)
{
    while (quotas->count)
        close_quota(&quotas->items[--quotas->count]);
}
