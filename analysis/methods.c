/*
 * Each measure is summed by stack, then from the leaves towards the roots, so that a stack holds
 * all that lies under it. A method gets the sums of its outermost frames, and recursion counts
 * once.
 */
#include "analysis/methods.h"

#include "analysis/idle_guess.h"

#include <stdlib.h>
#include <string.h>

struct method_sums {
    frame_id frame;
    uint32_t depth;
    uint64_t cpu_ns, own_cpu_ns;
    uint64_t ns[CAUSE_COUNT], own_ns; /* of the wall or the offcpu track */
};

struct summing {
    const struct evidence *evidence;
    struct method_sums *methods;
    bool *outermost; /* by stack: its leaf is a Java method that is not among its callers */
    uint64_t *weights;
};

static struct method_sums *leaf_method(const struct summing *s, stack_id stack)
{
    const struct evidence *e = s->evidence;
    return &s->methods[frame_method(e->facts, stack_frame_id(e->profile, stack))];
}

static void enter(struct summing *s, stack_id stack)
{
    const struct profile *p = s->evidence->profile;
    frame_id frame = stack_frame_id(p, stack);
    struct method_sums *method = leaf_method(s, stack);
    bool is_java = frame_is_java(frame_at(p, frame));
    s->outermost[stack] = method->depth++ == 0 && is_java;
    if (is_java)
        method->frame = frame;
}

/* A walk of the tree of stacks that needs no stack of its own. */
static bool mark_outermost(struct summing *s)
{
    const struct profile *p = s->evidence->profile;
    struct links {
        stack_id child, sibling;
    } *links = calloc(p->stacks.count, sizeof *links);
    if (!links)
        return false;
    for (stack_id id = 1; id < p->stacks.count; id++) {
        struct links *parent = &links[stack_parent(p, id)];
        links[id].sibling = parent->child;
        parent->child = id;
    }
    for (stack_id at = 0; at || links[0].child;) {
        stack_id child = links[at].child;
        if (child) {
            links[at].child = links[child].sibling;
            enter(s, at = child);
        } else {
            leaf_method(s, at)->depth--;
            at = stack_parent(p, at);
        }
    }
    free(links);
    return true;
}

/* Sums the cpu track, or one cause of another. */
static void sum_measure(struct summing *s, const struct track *track, enum cause cause)
{
    const struct evidence *e = s->evidence;
    const struct profile *p = e->profile;
    bool is_cpu = track->kind == EVENT_CPU;
    memset(s->weights, 0, p->stacks.count * sizeof *s->weights);
    for (size_t i = 0; i < track->events.count; i++) {
        const struct event *whole = &track->events.items[i];
        struct event event;
        if ((!is_cpu &&
             (event_cause(e->facts, whole) != cause || guess_idle_kind(e->idle, whole))) ||
            !view_event(e->view, track, whole, &event))
            continue;
        s->weights[event.stack] += event.weight;
        struct method_sums *site = &s->methods[site_method(e->facts, event.stack)];
        *(is_cpu ? &site->own_cpu_ns : &site->own_ns) += event.weight;
    }
    for (stack_id id = (stack_id)p->stacks.count - 1; id > 0; id--) {
        if (!s->weights[id])
            continue;
        s->weights[stack_parent(p, id)] += s->weights[id];
        struct method_sums *method = leaf_method(s, id);
        if (s->outermost[id])
            *(is_cpu ? &method->cpu_ns : &method->ns[cause]) += s->weights[id];
    }
}

static struct method_time make_row(struct method_sums sums, const struct track *waits)
{
    bool from_wall = waits->kind == EVENT_WALL;
    struct method_time row = {
        .frame = sums.frame,
        .cpu_ns = sums.cpu_ns,
        .wall_ns = from_wall ? 0 : sums.cpu_ns,
        .own_cpu_ns = sums.own_cpu_ns,
        .own_wall_ns = sums.own_ns + (from_wall ? 0 : sums.own_cpu_ns),
    };
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        row.wall_ns += sums.ns[cause];
    row.waiting_ns = row.wall_ns - min_u64(row.wall_ns, row.cpu_ns);
    row.own_waiting_ns = row.own_wall_ns - min_u64(row.own_wall_ns, row.own_cpu_ns);

    /* A thread that wall samples find running, and CPU samples do not, was waiting for a CPU. */
    if (samples_refute(sums.cpu_ns, sums.ns[CAUSE_CPU], waits->interval))
        sums.ns[CAUSE_RUNQUEUE] += sums.ns[CAUSE_CPU] - sums.cpu_ns;
    sums.ns[CAUSE_CPU] = 0;
    for (enum cause cause = 0; row.waiting_ns && cause < CAUSE_COUNT; cause++)
        if (sums.ns[cause] > sums.ns[row.waits_for])
            row.waits_for = cause;
    return row;
}

static int most_wall_first(const void *left, const void *right)
{
    const struct method_time *a = left;
    const struct method_time *b = right;
    int order = compare_u64(&b->wall_ns, &a->wall_ns);
    return order ? order : compare_u64(&b->cpu_ns, &a->cpu_ns);
}

static bool fill_table(struct method_table *table, struct summing *s, const struct track *waits)
{
    const struct evidence *e = s->evidence;
    sum_measure(s, e->cpu.track, CAUSE_CPU);
    bool occurs[CAUSE_COUNT] = { false };
    for (size_t i = 0; i < waits->events.count; i++)
        occurs[event_cause(e->facts, &waits->events.items[i])] = true;
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        if (occurs[cause])
            sum_measure(s, waits, cause);
    for (size_t i = 1; i < method_limit(e->facts); i++) {
        struct method_time row = make_row(s->methods[i], waits);
        if ((row.wall_ns || row.cpu_ns) && !ARRAY_PUSH(table->rows, row))
            return false;
    }
    if (table->rows.count)
        qsort(table->rows.items, table->rows.count, sizeof *table->rows.items, most_wall_first);
    return true;
}

bool method_table_build(struct method_table *table, const struct evidence *e)
{
    const struct track *wall = profile_find_track(e->profile, EVENT_WALL);
    const struct track *waits = wall ? wall : e->basis == BASIS_OFFCPU ? e->waits.track : NULL;
    *table = (struct method_table){ .known = waits && e->cpu.track,
                                    .basis = wall ? BASIS_WALL : BASIS_OFFCPU };
    if (!waits || !e->cpu.track)
        return true;
    struct summing s = {
        .evidence = e,
        .methods = calloc(method_limit(e->facts), sizeof *s.methods),
        .outermost = calloc(e->profile->stacks.count, sizeof *s.outermost),
        .weights = calloc(e->profile->stacks.count, sizeof *s.weights),
    };
    bool ok =
        s.methods && s.outermost && s.weights && mark_outermost(&s) && fill_table(table, &s, waits);
    free(s.methods);
    free(s.outermost);
    free(s.weights);
    return ok;
}

void method_table_release(struct method_table *table)
{
    free(table->rows.items);
    *table = (struct method_table){ 0 };
}
