#include "analysis/deadlock_report.h"

#include <stdlib.h>

static uint64_t last_seen(const struct deadlocked *wait)
{
    return end_of(wait->time, wait->duration);
}

static int by_cycle_and_thread_latest_first(const void *left, const void *right)
{
    const struct deadlocked *a = ((const struct deadlock_member *)left)->wait;
    const struct deadlocked *b = ((const struct deadlock_member *)right)->wait;
    uint64_t key_a = key_pair(a->cycle, a->thread), key_b = key_pair(b->cycle, b->thread);
    uint64_t end_a = last_seen(a), end_b = last_seen(b);
    return key_a != key_b ? compare_u64(&key_a, &key_b) : compare_u64(&end_b, &end_a);
}

/* Lists each thread's latest wait in each deadlock. */
static bool gather(struct deadlock_report *report, const struct evidence *e)
{
    const struct profile *p = e->profile;
    if (!ARRAY_RESERVE(report->members, p->deadlocked.count + 1))
        return false;
    struct deadlock_member *members = report->members.items;
    size_t count = 0;
    for (size_t i = 0; i < p->deadlocked.count; i++) {
        const struct deadlocked *wait = &p->deadlocked.items[i];
        if (!e->view->windowed || (wait->time <= e->view->to && last_seen(wait) >= e->view->from))
            members[count++] = (struct deadlock_member){ .wait = wait };
    }
    qsort(members, count, sizeof *members, by_cycle_and_thread_latest_first);
    for (size_t i = 0; i < count; i++) {
        const struct deadlocked *last = i ? members[report->members.count - 1].wait : NULL;
        if (!last || last->cycle != members[i].wait->cycle ||
            last->thread != members[i].wait->thread)
            members[report->members.count++] = members[i];
    }
    return true;
}

/* Moves the cycle to the front of its `count` members, in its order. Returns its length. */
static size_t put_cycle_first(struct deadlock_member *members, size_t count)
{
    size_t length = 0;
    for (thread_id next = members[0].wait->cycle;; next = members[length++].wait->holder) {
        size_t at = length;
        while (at < count && members[at].wait->thread != next)
            at++;
        if (at == count || !members[at].wait->in_cycle)
            return length;
        struct deadlock_member found = members[at];
        members[at] = members[length];
        members[length] = found;
    }
}

static bool add_deadlock(struct deadlock_report *report, struct deadlock_member *members,
                         size_t count)
{
    size_t length = put_cycle_first(members, count);
    if (length < 2 || members[length - 1].wait->holder != members[0].wait->thread)
        return true; /* within the window, the cycle had not yet closed */
    struct deadlock deadlock = { .members = members, .cycle_count = length };
    for (size_t i = 0; i < count; i++) {
        if (i < length) {
            deadlock.seen.from = max_u64(deadlock.seen.from, members[i].wait->time);
            deadlock.seen.to = max_u64(deadlock.seen.to, last_seen(members[i].wait));
        } else if (!members[i].wait->in_cycle) {
            members[length + deadlock.behind_count++] = members[i];
        }
    }
    return ARRAY_PUSH(report->list, deadlock);
}

const struct deadlock *deadlock_at(const struct deadlock_report *report,
                                   const struct stack_facts *facts, stack_id stack)
{
    uint64_t path = stack_java_path(facts, stack);
    for (size_t i = 0; path && i < report->list.count; i++) {
        const struct deadlock *d = &report->list.items[i];
        for (size_t k = 0; k < d->cycle_count + d->behind_count; k++)
            if (stack_java_path(facts, d->members[k].wait->stack) == path)
                return d;
    }
    return NULL;
}

static bool add_request(struct deadlock *d, string_id endpoint, uint64_t age)
{
    size_t at = 0;
    while (at < d->requests.count && d->requests.items[at].endpoint != endpoint)
        at++;
    if (at == d->requests.count &&
        !ARRAY_PUSH(d->requests, (struct held_requests){ .endpoint = endpoint }))
        return false;
    d->requests.items[at].count++;
    d->requests.items[at].longest_ns = max_u64(d->requests.items[at].longest_ns, age);
    d->request_count++;
    return true;
}

/* The deadlock whose thread the request was last on. That thread gets the request's endpoint. */
static const struct deadlock *holding_thread(struct deadlock_report *report, thread_id thread,
                                             string_id endpoint)
{
    for (size_t i = 0; i < report->list.count; i++) {
        struct deadlock *d = &report->list.items[i];
        for (size_t k = 0; k < d->cycle_count + d->behind_count; k++) {
            if (d->members[k].wait->thread == thread) {
                d->members[k].endpoint = endpoint;
                return d;
            }
        }
    }
    return NULL;
}

/* A request that has no thread is held up if the threads that could take it are. */
static bool tie_requests(struct deadlock_report *report, const struct evidence *e,
                         const struct served_report *served, enum served_source source)
{
    const struct served_set *set = &e->profile->served[source];
    for (size_t i = 0; report->list.count && i < set->open.count; i++) {
        const struct request_split *split = &served->open_splits[source][i];
        const struct request *r = &set->open.items[i];
        const struct stretch *last =
            split->stretch_count ? &served->stretches.items[split->first_stretch] : NULL;
        if (!split->counts)
            continue;
        const struct deadlock *d = last && last->time.to >= end_of(r->time, r->duration)
                                       ? holding_thread(report, last->thread, split->name)
                                       : deadlock_at(report, e->facts, split->open_in);
        if (d &&
            !add_request(&report->list.items[d - report->list.items], split->name, r->duration))
            return false;
    }
    return true;
}

static int most_requests_first(const void *left, const void *right)
{
    return compare_u64(right, left);
}

static int worst_first(const void *left, const void *right)
{
    const struct deadlock *a = left;
    const struct deadlock *b = right;
    uint64_t threads_a = a->cycle_count + a->behind_count;
    uint64_t threads_b = b->cycle_count + b->behind_count;
    int order = compare_u64(&b->request_count, &a->request_count);
    order = order ? order : compare_u64(&threads_b, &threads_a);
    return order ? order : (a->members > b->members) - (a->members < b->members);
}

bool deadlock_report_build(struct deadlock_report *report, const struct evidence *e,
                           const struct served_report *served)
{
    *report = (struct deadlock_report){ 0 };
    bool ok = gather(report, e);
    struct deadlock_member *members = report->members.items;
    for (size_t first = 0, end = 0; ok && first < report->members.count; first = end) {
        while (end < report->members.count &&
               members[end].wait->cycle == members[first].wait->cycle)
            end++;
        ok = add_deadlock(report, members + first, end - first);
    }
    ok = ok && tie_requests(report, e, served, SERVED_SOCKET) &&
         tie_requests(report, e, served, SERVED_PROBE);
    for (size_t i = 0; i < report->list.count; i++) {
        struct deadlock *d = &report->list.items[i];
        if (d->requests.count)
            qsort(d->requests.items, d->requests.count, sizeof *d->requests.items,
                  most_requests_first);
    }
    if (report->list.count)
        qsort(report->list.items, report->list.count, sizeof *report->list.items, worst_first);
    return ok;
}

void deadlock_report_release(struct deadlock_report *report)
{
    for (size_t i = 0; i < report->list.count; i++)
        free(report->list.items[i].requests.items);
    free(report->list.items);
    free(report->members.items);
    *report = (struct deadlock_report){ 0 };
}
