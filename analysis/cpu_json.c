#include "analysis/cpu_json.h"

#include "analysis/behind_json.h"
#include "profile/amount.h"

#include <math.h>

static json_t *percent_json(double share)
{
    return json_real(round(share * 1000) / 10);
}

static json_t *with_shares(json_t *o, const struct cpu_shares *shares)
{
    o = json_with(o, "busy_percent", percent_json(shares->busy));
    o = json_with(o, "jvm_percent", percent_json(shares->jvm));
    o = json_with(o, "others_percent", percent_json(others_share(shares)));
    return json_with(o, "stolen_percent", percent_json(shares->stolen));
}

static json_t *quota_json(const struct analysis *a, const struct cpu_quota *quota)
{
    if (!quota->period_ns)
        return json_null();
    return json_pack("{sf so so so}", "cpus", round(quota_cpus(quota) * 1000) / 1000, "ms",
                     json_ms(quota->ns), "period_ms", json_ms(quota->period_ns), "cgroup",
                     json_name(a->profile, quota->cgroup));
}

static json_t *users_json(const struct analysis *a, const struct cpu_users *users)
{
    json_t *list = json_array();
    for (const struct cpu_user *u = users->items; u < users->items + users->count; u++) {
        json_t *o = json_pack("{so so so}", "thread",
                              json_name(a->profile, thread_at(a->profile, u->thread)->name),
                              "threads", json_count(u->thread_count), "percent",
                              percent_json(percent_of(u->ns, users->total_ns) / 100));
        list = json_then(
            list, json_with(with_place(o, a, CAUSE_CPU, u->stack, (struct subject_time){ 0 }),
                            "stack", json_stack(a->view, u->stack)));
    }
    return list;
}

static json_t *supply_json(const struct analysis *a, size_t jvm)
{
    const struct cpu_supply *supply = &a->cpu.items[jvm];
    const struct throttling *t = &supply->throttling;
    const struct crowding *c = &supply->crowding;
    uint32_t pid = a->profile->jvms.count ? a->profile->jvms.items[jvm].pid : a->profile->pid;
    json_t *o = json_pack("{so so}", "pid", json_count(pid), "cpus", json_count(supply->cpus));
    o = json_with(with_shares(o, &supply->average), "quota", quota_json(a, &supply->tightest));
    o = json_with(o, "throttled",
                  json_pack("{so so so so so}", "periods", json_count(t->periods), "ms",
                            json_ms(t->ns), "quota", quota_json(a, &t->quota), "jvm_percent",
                            percent_json(t->jvm_share), "used_by", users_json(a, &t->users)));
    json_t *waiting = with_shares(json_pack("{so}", "ms", json_ms(c->ns)), &c->shares);
    return json_with(o, "waiting", json_with(waiting, "used_by", users_json(a, &c->users)));
}

json_t *with_cpu_load(json_t *root, const struct analysis *a)
{
    if (!a->profile->cpu_loads.count && !a->profile->throttles.count)
        return root;
    json_t *list = json_array();
    for (size_t jvm = 0; jvm < a->cpu.count; jvm++)
        if (a->cpu.items[jvm].cpus || a->cpu.items[jvm].throttling.periods)
            list = json_then(list, supply_json(a, jvm));
    return json_with(root, "cpu_load", list);
}
