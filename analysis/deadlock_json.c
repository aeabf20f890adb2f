#include "analysis/deadlock_json.h"

#include "analysis/behind_json.h"

static json_t *lock_json(const struct analysis *a, const struct deadlocked *wait)
{
    return json_pack("{ss so}", "kind", wait->is_monitor ? "monitor" : "lock", "class",
                     json_name(a->profile, wait->lock));
}

static json_t *member_json(const struct analysis *a, const struct deadlock *d, size_t index)
{
    const struct deadlocked *wait = d->members[index].wait;
    const struct thread *thread = thread_at(a->profile, wait->thread);
    json_t *o = json_pack("{so so}", "thread", json_name(a->profile, thread->name), "tid",
                          json_count(thread->tid));
    o = json_with(o, "endpoint", json_name(a->profile, d->members[index].endpoint));
    if (index < d->cycle_count)
        o = json_with(o, "holds", lock_json(a, deadlock_held_by(d, index)));
    o = json_with(o, "wants", lock_json(a, wait));
    o = json_with(o, "held_by", json_name(a->profile, thread_at(a->profile, wait->holder)->name));
    return json_with(with_place(o, a, CAUSE_LOCK, wait->stack, (struct subject_time){ 0 }), "stack",
                     json_stack(a->view, wait->stack));
}

static json_t *deadlock_json(const struct analysis *a, const struct deadlock *d)
{
    const struct profile *p = a->profile;
    json_t *cycle = json_array(), *behind = json_array(), *requests = json_array();
    for (size_t i = 0; i < d->cycle_count; i++)
        cycle = json_then(cycle, member_json(a, d, i));
    for (size_t i = 0; i < d->behind_count; i++)
        behind = json_then(behind, member_json(a, d, d->cycle_count + i));
    for (size_t i = 0; i < d->requests.count; i++) {
        const struct held_requests *held = &d->requests.items[i];
        requests = json_then(requests, json_pack("{so so so}", "endpoint",
                                                 json_name(a->profile, held->endpoint), "count",
                                                 json_count(held->count), "longest_ms",
                                                 json_ms(held->longest_ns)));
    }
    json_t *o =
        json_pack("{so sb so}", "since_ms",
                  window_length(d->seen) ? json_ms(d->seen.from - min_u64(d->seen.from, p->start))
                                         : json_null(),
                  "before_recording", deadlock_predates(d, p), "last_seen_ms",
                  json_ms(d->seen.to - min_u64(d->seen.to, p->start)));
    if (p->jvms.count > 1)
        o = json_with(o, "pid",
                      json_count(p->jvms.items[thread_at(p, d->members[0].wait->thread)->jvm].pid));
    o = json_with(json_with(o, "cycle", cycle), "behind", behind);
    return json_with(o, "open_requests", requests);
}

json_t *with_deadlocks(json_t *root, const struct analysis *a)
{
    if (!a->deadlocks.list.count)
        return root;
    json_t *list = json_array();
    for (size_t i = 0; i < a->deadlocks.list.count; i++)
        list = json_then(list, deadlock_json(a, &a->deadlocks.list.items[i]));
    return json_with(root, "deadlocks", list);
}
