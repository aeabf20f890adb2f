#include "analysis/waterfall.h"

#include "analysis/stops.h"
#include "common/search.h"
#include "profile/cpu_load.h"

#include <stdlib.h>

enum {
    /* Rows, parts and bars together. Each takes about five bytes of the page. */
    MAX_SIZE = 24000,
    MAX_OPEN_SIZE = MAX_SIZE / 4,
    SURE_PER_ENDPOINT = 3,
    MAX_STEPS = 400, /* a request with more has no waterfall */
    MAX_SIDE_LEGS = 64,
    MAX_WORK = 50000,  /* events looked at for a path, and again for its side legs */
    MAX_PARTS = 6,     /* of a row, that keep their stack */
    MINOR_PART = 100,  /* nor does any with under one part in so many of the request */
    MAX_BEHIND = 3,    /* of a part */
    MINOR_BEHIND = 10, /* one with under one part in so many of it is left out */
    RESOLUTION = 500,  /* bars closer than one part in so many of the request become one */
};

/* A part, with the time of the piece that gave it its stack. */
struct draft {
    struct waterfall_part part;
    uint64_t heaviest;
};

struct builder {
    struct waterfalls *all;
    struct request_splitter *s;
    const struct evidence *e;
    uint64_t duration;
    uint32_t jvm;
    struct key_set keys;
    ARRAY_OF(struct draft) drafts; /* of the row under way, by their number in `keys` */
};

static void check(struct builder *b, bool ok)
{
    b->s->splitter.out_of_memory |= !ok;
}

static struct waterfall_part part_of(const struct builder *b, enum cause cause, struct piece piece)
{
    if (!piece.stack || !has_code_to_blame(piece.cause))
        piece = (struct piece){ .ns = piece.ns, .cause = piece.cause, .stop = piece.stop };
    return (struct waterfall_part){ .ns = piece.ns,
                                    .cause = cause,
                                    .doing = piece.cause,
                                    .stack = piece.stack,
                                    .stop = piece.stop,
                                    .subject = waited_on(b->e->profile, piece.attributes).name };
}

/* A method's waits are told apart by line and by what they are for. Its running is one part. */
static uint64_t place_key(const struct builder *b, const struct waterfall_part *part)
{
    const struct stack_facts *facts = b->e->facts;
    uint64_t key = hash_mix(hash_mix(0, key_pair(part->stop, part->doing)),
                            key_pair(site_method(facts, part->stack), part->subject));
    if (part->doing == CAUSE_CPU || !part->stack)
        return key;
    key = hash_mix(key, stack_leaf(b->e->profile, stack_site(facts, part->stack))->line);
    return hash_mix(key, (uintptr_t)stack_waits_for(facts, part->stack));
}

static void add_draft(struct builder *b, struct waterfall_part part)
{
    if (!part.ns)
        return;
    uint32_t number = ARRAY_RESERVE(b->drafts, b->drafts.count + 1)
                          ? key_set_add(&b->keys, hash_mix(place_key(b, &part), part.cause))
                          : 0;
    check(b, number);
    if (!number)
        return;
    if (number > b->drafts.count)
        b->drafts.items[b->drafts.count++] = (struct draft){ 0 };
    struct draft *draft = &b->drafts.items[number - 1];
    uint64_t ns = end_of(draft->part.ns, part.ns);
    if (part.ns > draft->heaviest)
        *draft = (struct draft){ part, part.ns };
    draft->part.ns = ns;
}

static int most_first(const void *left, const void *right)
{
    return compare_u64(right, left);
}

static void add_part(struct builder *b, size_t first, struct waterfall_part part)
{
    for (size_t i = first; !part.stack && i < b->all->parts.count; i++) {
        struct waterfall_part *same = &b->all->parts.items[i];
        if (!same->stack && same->cause == part.cause && same->doing == part.doing &&
            same->stop == part.stop) {
            same->ns = end_of(same->ns, part.ns);
            return;
        }
    }
    check(b, ARRAY_PUSH(b->all->parts, part));
}

/* Moves the drafts into the row. A row's largest part keeps its stack, however small it is. */
static void finish_parts(struct builder *b, struct waterfall_row *row)
{
    row->first_part = b->all->parts.count;
    if (b->drafts.count)
        qsort(b->drafts.items, b->drafts.count, sizeof *b->drafts.items, most_first);
    for (size_t i = 0; i < b->drafts.count; i++) {
        struct waterfall_part part = b->drafts.items[i].part;
        if (i && (i >= MAX_PARTS || part.ns < b->duration / MINOR_PART))
            part = part_of(b, part.cause,
                           (struct piece){ .ns = part.ns,
                                           .cause = part.doing,
                                           .stop = i < MAX_PARTS ? part.stop : 0 });
        add_part(b, row->first_part, part);
    }
    row->part_count = b->all->parts.count - row->first_part;
    if (row->part_count)
        qsort(b->all->parts.items + row->first_part, row->part_count, sizeof *b->all->parts.items,
              most_first);
    b->drafts.count = 0;
    key_set_release(&b->keys);
}

/* What is needed to find when one part of a row was. */
struct search {
    struct builder *b;
    const struct waterfall_row *row;
    struct waterfall_part *part;
};

/* The row's part that has this piece of time: the one of its place, or else the rest's. */
static const struct waterfall_part *owner_of(const struct search *search, struct piece piece)
{
    const struct builder *b = search->b;
    struct waterfall_part wanted = part_of(b, piece.cause, piece);
    const struct waterfall_part *parts = b->all->parts.items + search->row->first_part;
    const struct waterfall_part *rest = NULL;
    for (size_t i = 0; i < search->row->part_count; i++) {
        if (place_key(b, &parts[i]) == place_key(b, &wanted))
            return &parts[i];
        if (!parts[i].stack && parts[i].doing == wanted.doing)
            rest = &parts[i];
    }
    return rest;
}

static void offer_bar(const struct search *search, struct piece piece, struct window bar)
{
    struct builder *b = search->b;
    if (!window_length(bar) || piece.cause != search->part->doing ||
        owner_of(search, piece) != search->part)
        return;
    struct window *last =
        search->part->bar_count ? &b->all->bars.items[b->all->bars.count - 1] : NULL;
    if (last && bar.from >= last->from && bar.from <= end_of(last->to, b->duration / RESOLUTION))
        last->to = max_u64(last->to, bar.to);
    else if (ARRAY_PUSH(b->all->bars, bar))
        search->part->bar_count++;
    else
        check(b, false);
}

static void find_bars_on(const struct search *search, thread_id thread, struct window w)
{
    const struct evidence *e = search->b->e;
    bool from_samples = search->part->doing == CAUSE_CPU && e->basis != BASIS_WALL;
    struct moment_range range = timeline_within(from_samples ? &e->cpu : &e->waits, thread, w);
    for (; range.next != range.end && splitter_take_step(&search->b->s->splitter); range.next++) {
        const struct event *event = range.next->event;
        struct piece piece = { .stack = event->stack,
                               .cause = from_samples ? CAUSE_CPU : wait_cause(e, event),
                               .stop = from_samples ? 0 : stop_of_wait(e, event),
                               .attributes = event->attributes };
        /* A CPU sample stands for the running that led up to it. */
        uint64_t lead = from_samples ? min_u64(event->weight, event->time) : 0;
        offer_bar(search, piece, window_clip(w, event->time - lead, lead + event->duration));
    }
}

/* Its end is a wait for a carrier, from the moment that it could run again. */
static void offer_unmount(const struct search *search, const struct unmount *unmount,
                          struct window away)
{
    struct piece piece = { .stack = unmount->stack,
                           .cause = splitter_unmount_cause(&search->b->s->splitter, unmount),
                           .attributes = unmount->attributes };
    struct window wait =
        window_clip(away, unmount->time, unmount->duration - unmount_queued_ns(unmount));
    offer_bar(search, piece, wait);
    offer_bar(search, (struct piece){ .cause = CAUSE_QUEUE },
              (struct window){ max_u64(away.from, wait.to), away.to });
}

/* A quota holds up every thread that is ready to run, so no event of the thread's tells when. */
static void find_throttled_bars(const struct search *search)
{
    const struct builder *b = search->b;
    const struct profile *p = b->e->profile;
    for (size_t i = 0; i < p->throttles.count && splitter_take_step(&b->s->splitter); i++) {
        const struct throttle *t = &p->throttles.items[i];
        if (t->jvm == b->jvm)
            offer_bar(search, (struct piece){ .cause = CAUSE_THROTTLED },
                      window_clip(search->row->time, t->time, t->duration));
    }
}

/* A virtual thread's time is on its carriers, and between them. */
static void find_virtual_bars(const struct search *search, const struct leg *leg)
{
    struct splitter *splitter = &search->b->s->splitter;
    struct window rest = search->row->time;
    thread_id carrier = leg->thread;
    struct unmount_range range = splitter_unmounts(splitter, leg, rest.to);
    for (; range.next != range.end && splitter_take_step(splitter); range.next++) {
        const struct unmount *unmount = range.next;
        if (pauses_of(search->b->e, unmount->left) != search->b->s->pauses)
            continue;
        struct window away = window_clip(rest, unmount->time, unmount->duration);
        find_bars_on(search, unmount->left, (struct window){ rest.from, away.from });
        offer_unmount(search, unmount, away);
        rest.from = max_u64(away.from, away.to);
        carrier = unmount->resumed;
    }
    find_bars_on(search, carrier, rest);
}

/* Ends the row of the drafts. */
static void add_row(struct builder *b, struct waterfall_row row, const struct leg *leg)
{
    row.thread = leg->thread;
    row.virtual_thread = leg->virtual_thread;
    finish_parts(b, &row);
    for (size_t i = 0; i < row.part_count; i++) {
        struct search search = { b, &row, &b->all->parts.items[row.first_part + i] };
        search.part->first_bar = b->all->bars.count;
        if (search.part->doing == CAUSE_THROTTLED)
            find_throttled_bars(&search);
        else if (leg->virtual_thread && row.kind == STEP_RUN)
            find_virtual_bars(&search, leg);
        else if (leg->thread && row.kind != STEP_TIMER)
            find_bars_on(&search, leg->thread, row.time);
    }
    check(b, ARRAY_PUSH(b->all->rows, row));
}

static void add_doing(struct builder *b, const struct doing *doing, uint64_t ns, uint32_t depth)
{
    struct waterfall_part part = part_of(b, doing->cause,
                                         (struct piece){ .ns = ns,
                                                         .stack = doing->stack,
                                                         .cause = doing->cause,
                                                         .attributes = doing->attributes });
    part.depth = depth;
    part.relation = doing->relation;
    part.thread = doing->thread;
    part.endpoint = doing->endpoint;
    check(b, ARRAY_PUSH(b->all->parts, part));
}

/* All of a row's time in a queue is one wait, whatever the threads ahead were doing. */
static uint64_t wait_key(const struct builder *b, struct waterfall_part part)
{
    return part.cause == CAUSE_QUEUE ? 0 : place_key(b, &part);
}

static void add_behind_part(struct builder *b, const struct behind_tally *tally, size_t index,
                            uint64_t ns)
{
    struct behind_list list = behind_tally_top(tally, wait_key(b, b->all->parts.items[index]), ns);
    size_t first = b->all->parts.count;
    for (size_t i = 0; i < list.count && i < MAX_BEHIND; i++) {
        const struct behind *behind = &list.items[i];
        if (behind->ns < ns / MINOR_BEHIND)
            break;
        add_doing(b, behind_nearest(behind), behind->ns, 1);
        if (behind->hops > 1)
            add_doing(b, &behind->root, behind->ns, 2);
    }
    b->all->parts.items[index].behind_count = b->all->parts.count - first;
    b->all->parts.items[index].first_behind = b->all->parts.count > first ? first : 0;
}

/* Adds what was behind the waits of the last row, which has these charges. */
static void add_behind(struct builder *b, size_t first_charge, size_t end_charge, uint64_t queue_ns)
{
    const struct request_splitter *s = b->s;
    struct behind_tally tally = { 0 };
    for (size_t i = 0; i < s->behind.found.count; i++) {
        const struct behind *behind = &s->behind.found.items[i];
        if (behind->charge < first_charge || behind->charge >= end_charge)
            continue;
        const struct charge *charge = &s->charges.items[behind->charge];
        check(b, behind_tally_add(&tally, b->e->profile, b->e->facts,
                                  wait_key(b, part_of(b, charge->cause, charge->piece)), behind));
    }
    const struct waterfall_row *row = &b->all->rows.items[b->all->rows.count - 1];
    for (size_t i = row->first_part; i < row->first_part + row->part_count; i++) {
        struct waterfall_part part = b->all->parts.items[i];
        uint64_t ns = part.cause == CAUSE_QUEUE ? queue_ns : part.ns;
        if (ns > b->duration / MINOR_PART)
            add_behind_part(b, &tally, i, ns);
        queue_ns = part.cause == CAUSE_QUEUE ? 0 : queue_ns;
    }
    behind_tally_release(&tally);
}

static void add_step(struct builder *b, const struct step *step, size_t end_charge)
{
    struct waterfall_row row = { .kind = step->kind,
                                 .time = step->time,
                                 .joined_in = step->joined.stack };
    uint64_t queue_ns[QUEUE_REASON_COUNT] = { 0 };
    for (size_t i = step->first_charge; i < end_charge; i++) {
        const struct charge *charge = &b->s->charges.items[i];
        /* Within a run, the waits for a carrier are one part, with the carriers' work behind it. */
        bool is_carrier_wait = charge->cause == CAUSE_QUEUE && step->kind == STEP_RUN;
        struct piece plain = { .ns = charge->piece.ns, .cause = CAUSE_QUEUE };
        add_draft(b, part_of(b, charge->cause, is_carrier_wait ? plain : charge->piece));
        queue_ns[charge->reason] += charge->cause == CAUSE_QUEUE ? charge->piece.ns : 0;
        if (queue_ns[charge->reason] > queue_ns[row.reason])
            row.reason = charge->reason;
    }
    add_row(b, row, &step->leg);
    if (!b->s->splitter.out_of_memory)
        add_behind(b, step->first_charge, end_charge, queue_ns[row.reason]);
}

static void find_pause_bars(const struct search *search, struct piece piece)
{
    const struct pause_index *index = search->b->s->pauses;
    struct window w = search->row->time;
    size_t i = PARTITION_POINT(at, index->count, index->pauses[at].to <= w.from);
    for (; i < index->count && index->pauses[i].from < w.to; i++)
        offer_bar(search, piece,
                  window_clip(w, index->pauses[i].from, window_length(index->pauses[i])));
}

/* The first charges of a request are one for each part of a safepoint, in order. */
static void find_safepoint_bars(const struct search *search, size_t charge_count)
{
    const struct request_splitter *s = search->b->s;
    struct window w = search->row->time;
    struct part_range parts = safepoint_parts_within(s->pauses, w);
    for (size_t i = 0; parts.next != parts.end && i < charge_count; parts.next++, i++)
        offer_bar(search, s->charges.items[i].piece,
                  window_clip(w, parts.next->time.from, window_length(parts.next->time)));
}

/* The thread that was last to reach a safepoint, or that asked for its operation. */
static void add_behind_stop(struct builder *b, size_t index)
{
    struct waterfall_part *part = &b->all->parts.items[index];
    const struct stop *stop = stop_at(b->e->stops, part->stop);
    if (!part->stop || stop_is_collectors(stop->kind) || !stop->thread)
        return;
    struct doing doing = { .cause = stop->lacked_cpu ? CAUSE_RUNQUEUE : CAUSE_CPU,
                           .stack = stop->stack,
                           .thread = stop->thread };
    part->first_behind = b->all->parts.count;
    part->behind_count = 1;
    add_doing(b, &doing, part->ns, 1);
}

/* A row for each of the stops that are in no step. They are the charges before the first step's. */
static void add_stops(struct builder *b, size_t charge_count, struct window whole)
{
    for (size_t i = 0; i < charge_count; i++)
        add_draft(b, part_of(b, b->s->charges.items[i].cause, b->s->charges.items[i].piece));
    struct waterfall_row together = { .time = whole, .is_stop = true };
    finish_parts(b, &together);
    for (size_t i = 0; i < together.part_count && !b->s->splitter.out_of_memory; i++) {
        struct waterfall_row row = together;
        row.first_part += i;
        row.part_count = 1;
        struct waterfall_part *part = &b->all->parts.items[row.first_part];
        struct search search = { b, &together, part };
        part->first_bar = b->all->bars.count;
        if (part->cause == CAUSE_GC)
            find_pause_bars(&search, (struct piece){ .cause = CAUSE_GC, .stop = part->stop });
        else
            find_safepoint_bars(&search, charge_count);
        if (part->bar_count)
            row.time = (struct window){ b->all->bars.items[part->first_bar].from,
                                        b->all->bars.items[b->all->bars.count - 1].to };
        check(b, ARRAY_PUSH(b->all->rows, row));
        add_behind_stop(b, row.first_part);
    }
}

static bool is_on_path(const struct request_path *path, const struct leg *leg)
{
    for (size_t i = 0; i < path->steps.count; i++) {
        const struct leg *on = &path->steps.items[i].leg;
        if (on->thread == leg->thread && on->queued == leg->queued && on->start == leg->start)
            return true;
    }
    return false;
}

static void add_side_leg(struct builder *b, const struct leg *leg, struct window whole)
{
    struct splitter *splitter = &b->s->splitter;
    struct window queued = { max_u64(leg->queued, whole.from), min_u64(leg->start, whole.to) };
    struct window run = { max_u64(leg->start, whole.from), min_u64(leg->end, whole.to) };
    if (window_length(queued) > b->duration / MINOR_PART)
        add_row(b, (struct waterfall_row){ STEP_QUEUED, queued, .aside = true }, leg);
    if (!leg->thread || !window_length(run))
        return;
    splitter_split_leg(splitter, leg, run);
    for (size_t i = 0; i < splitter->pieces.list.count; i++)
        add_draft(b,
                  part_of(b, splitter->pieces.list.items[i].cause, splitter->pieces.list.items[i]));
    add_row(b, (struct waterfall_row){ STEP_RUN, run, .aside = true }, leg);
}

static int by_start(const void *left, const void *right)
{
    const struct waterfall_row *a = left;
    const struct waterfall_row *b = right;
    int order = compare_u64(&a->time.from, &b->time.from);
    return order ? order : compare_u64(&a->time.to, &b->time.to);
}

static size_t size_of(const struct waterfalls *all)
{
    return all->rows.count + all->parts.count + all->bars.count;
}

static bool has_room(struct waterfalls *all, enum served_source source,
                     const struct request *request, bool open)
{
    if (open)
        return all->open_size < MAX_OPEN_SIZE;
    uint8_t *made = &all->per_endpoint[source][request->endpoint];
    if (*made >= SURE_PER_ENDPOINT)
        return size_of(all) < MAX_SIZE;
    ++*made;
    return true;
}

void waterfalls_add(struct waterfalls *all, struct request_splitter *s, enum served_source source,
                    const struct request *request, bool open)
{
    const struct request_path *path = &s->path;
    if (!path->steps.count || path->steps.count > MAX_STEPS || !s->splitter.steps_left ||
        !has_room(all, source, request, open))
        return;
    struct builder b = { all, s, s->splitter.evidence, .duration = request->duration,
                         .jvm = request->jvm };
    size_t first = all->rows.count;
    size_t before = size_of(all);
    /* Drawing must not use up the work that the findings are allowed. */
    uint64_t steps_left = s->splitter.steps_left;
    s->splitter.steps_left = MAX_WORK;
    for (size_t i = 0, sides = 0; i < path->legs.count && sides < MAX_SIDE_LEGS; i++)
        if (!is_on_path(path, &path->legs.first[i])) {
            add_side_leg(&b, &path->legs.first[i], request_window(request));
            sides++;
        }
    s->splitter.steps_left = MAX_WORK;
    for (size_t i = 0; i < path->steps.count; i++)
        add_step(&b, &path->steps.items[i],
                 i + 1 < path->steps.count ? path->steps.items[i + 1].first_charge
                                           : s->charges.count);
    add_stops(&b, path->steps.items[0].first_charge, request_window(request));
    s->splitter.steps_left = steps_left;
    if (all->rows.count > first)
        qsort(all->rows.items + first, all->rows.count - first, sizeof *all->rows.items, by_start);
    all->open_size += open ? size_of(all) - before : 0;
    free(b.drafts.items);
}

void waterfalls_free(struct waterfalls *all)
{
    if (!all)
        return;
    free(all->rows.items);
    free(all->parts.items);
    free(all->bars.items);
    free(all);
}
