/*
 * A request and its legs are in one chunk, so each chunk's paths simply get new numbers. That keeps
 * apart those of different recordings, and a request that was listed as open from its later self.
 */
#include "profile/served_merge.h"

#include "profile/id_table.h"
#include "profile/origins.h"
#include "profile/totals.h"

/* Open requests are numbered apart, so that a list which is replaced leaves no gap in the rest. */
#define OPEN_PATHS (UINT64_C(1) << 48)

/* The new numbers of one chunk's paths. */
struct renumbering {
    struct key_set old;
    ARRAY_OF(uint64_t) numbers; /* in the order of `old` */
    bool failed;
};

static uint64_t new_path(const struct renumbering *n, uint64_t path)
{
    uint32_t place = key_set_find(&n->old, path);
    return place && place <= n->numbers.count ? n->numbers.items[place - 1] : 0;
}

static void renumber(struct served_merger *m, struct renumbering *n, struct request *r, bool open)
{
    if (!r->path)
        return;
    uint32_t place = key_set_add(&n->old, r->path);
    n->failed |= !place;
    if (place > n->numbers.count)
        n->failed |=
            !ARRAY_PUSH(n->numbers, open ? OPEN_PATHS + ++m->last_open_path : ++m->last_kept_path);
    r->path = new_path(n, r->path);
}

static void end_renumbering(struct renumbering *n, struct profile *into)
{
    into->out_of_memory |= n->failed;
    key_set_release(&n->old);
    free(n->numbers.items);
}

static bool make_room(struct served_merger *m, struct profile *into)
{
    while (!into->out_of_memory && m->lists.count < profile_jvm_count(into))
        into->out_of_memory = !ARRAY_PUSH(m->lists, (struct open_list){ 0 });
    return !into->out_of_memory;
}

/* Open requests that are counted and not listed have no JVM, and are put down to the first. */
static uint64_t unlisted(const struct served_set *set)
{
    return set->open_count - min_u64(set->open_count, set->open.count);
}

void served_merger_begin(struct served_merger *m, struct profile *into, enum served_source source)
{
    struct served_set *set = &into->served[source];
    if (!make_room(m, into))
        return;
    struct renumbering n = { 0 };
    for (size_t i = 0; i < set->kept.count; i++)
        renumber(m, &n, &set->kept.items[i], false);
    for (size_t i = 0; i < set->open.count; i++) {
        renumber(m, &n, &set->open.items[i], true);
        m->lists.items[set->open.items[i].jvm].count++;
    }
    for (size_t i = 0; i < set->legs.count; i++)
        set->legs.items[i].path = new_path(&n, set->legs.items[i].path);
    end_renumbering(&n, into);
    m->lists.items[0].count += unlisted(set);
    for (size_t i = 0; i < m->lists.count; i++)
        m->lists.items[i].time = set->open_time;
}

/* One source of one chunk on its way in. */
struct transfer {
    struct served_merger *m;
    const struct served_addition *a;
    struct profile *p;
    struct served_set *into;
    const struct served_set *from;
    int *endpoints; /* what each of the chunk's became */
    bool windowed;
    struct renumbering paths;
};

static bool translate(const struct transfer *t, struct request *r)
{
    int endpoint = t->endpoints[r->endpoint];
    r->endpoint = (uint32_t)endpoint;
    r->reader = t->a->threads[r->reader];
    r->writer = t->a->threads[r->writer];
    r->jvm = t->a->jvms[r->jvm];
    return endpoint >= 0;
}

/* A window has the requests that begin in it, and its histograms are estimated from those kept. */
static void add_kept(struct transfer *t)
{
    for (size_t i = 0; i < t->from->kept.count; i++) {
        struct request r = t->from->kept.items[i];
        if (!translate(t, &r) || (t->windowed && !view_clip(t->a->view, &r.time, &(uint64_t){ 0 })))
            continue;
        renumber(t->m, &t->paths, &r, false);
        t->p->out_of_memory |= !ARRAY_PUSH(t->into->kept, r);
        if (t->windowed)
            span_method_count(&t->into->endpoints.items[r.endpoint], r.duration, r.weight);
    }
}

static bool takes_list(const struct transfer *t, uint32_t jvm)
{
    return t->m->lists.items[jvm].replaced;
}

/* Drops the open requests of each JVM for which the chunk has a later list. */
static void drop_outdated(struct transfer *t)
{
    for (size_t i = 0; i < t->m->lists.count; i++)
        t->m->lists.items[i].replaced = false;
    for (size_t i = 0; i < profile_jvm_count(t->a->from); i++) {
        struct open_list *list = &t->m->lists.items[t->a->jvms[i]];
        if (list->time <= t->from->open_time)
            *list = (struct open_list){ .time = t->from->open_time, .replaced = true };
    }
    size_t before = t->into->open.count;
    t->into->open.count = 0;
    for (size_t i = 0; i < before; i++)
        if (!takes_list(t, t->into->open.items[i].jvm))
            t->into->open.items[t->into->open.count++] = t->into->open.items[i];
    if (t->into->open.count < before)
        served_prune_legs(t->into);
}

/* A window has the open requests that were under way at some time in it. */
static void add_open(struct transfer *t)
{
    drop_outdated(t);
    struct open_list *lists = t->m->lists.items;
    for (size_t i = 0; i < t->from->open.count; i++) {
        struct request r = t->from->open.items[i];
        if (!translate(t, &r) || !takes_list(t, r.jvm) ||
            (t->windowed &&
             !view_clip(t->a->view, &(uint64_t){ r.time }, &(uint64_t){ r.duration })))
            continue;
        renumber(t->m, &t->paths, &r, true);
        t->p->out_of_memory |= !ARRAY_PUSH(t->into->open, r);
        lists[r.jvm].count++;
    }
    /* Nothing tells when the unlisted ones began, so only a window that sees the list has them. */
    if (takes_list(t, t->a->jvms[0]) &&
        (!t->windowed ||
         view_clip(t->a->view, &(uint64_t){ t->from->open_time }, &(uint64_t){ 0 })))
        lists[t->a->jvms[0]].count += unlisted(t->from);
    t->into->open_time = max_u64(t->into->open_time, t->from->open_time);
    t->into->open_count = 0;
    for (size_t i = 0; i < t->m->lists.count; i++)
        t->into->open_count += lists[i].count;
}

static void add_legs(struct transfer *t)
{
    for (size_t i = 0; i < t->from->legs.count; i++) {
        struct leg leg = t->from->legs.items[i];
        leg.path = new_path(&t->paths, leg.path);
        leg.thread = t->a->threads[leg.thread];
        leg.submitter = t->a->threads[leg.submitter];
        if (leg.path)
            t->p->out_of_memory |= !ARRAY_PUSH(t->into->legs, leg);
    }
}

void served_merger_add(struct served_merger *m, struct profile *into, enum served_source source,
                       const struct served_addition *a)
{
    const struct served_set *from = &a->from->served[source];
    struct transfer t = { m,
                          a,
                          into,
                          &into->served[source],
                          from,
                          .endpoints = calloc(from->endpoints.count + 1, sizeof *t.endpoints),
                          .windowed = a->view && a->view->windowed };
    into->out_of_memory |= !t.endpoints;
    if (t.endpoints && make_room(m, into)) {
        t.into->recorded |= from->recorded;
        t.into->lost += from->lost;
        for (size_t i = 0; i < from->endpoints.count; i++) {
            const struct span_method *endpoint = &from->endpoints.items[i];
            t.endpoints[i] = profile_endpoint(into, source, profile_text(a->from, endpoint->name));
            if (t.endpoints[i] >= 0 && !t.windowed)
                span_method_add(&t.into->endpoints.items[t.endpoints[i]], endpoint);
        }
        add_kept(&t);
        if (from->open_time)
            add_open(&t);
        add_legs(&t);
    }
    end_renumbering(&t.paths, into);
    free(t.endpoints);
}
