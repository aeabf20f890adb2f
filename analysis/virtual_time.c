#include "analysis/virtual_time.h"

#include "analysis/blame.h"
#include "common/search.h"
#include "profile/rules/marks.h"
#include "profile/rules/pinning.h"
#include "profile/rules/wait_shape.h"

#include <string.h>

enum {
    LOOP_DEPTH = 2 /* a loop takes its work within so many methods of where it began */
};

enum {
    NOT_GUESSED,
    GUESSED_IDLE,
    GUESSED_BUSY
};

/* A stretch in which so many virtual threads waited for a carrier. */
struct backlog {
    struct window time;
    uint64_t ns, ns_before;
};

struct tally {
    const struct evidence *e;
    struct virtual_time *time;
    struct pieces waits, carriers, pinned;
    uint32_t jvm; /* of `backlogs`: the first in which a thread waited for a carrier */
    ARRAY_OF(struct backlog) backlogs;
    bool *runs_virtual; /* by stack */
    uint8_t *guesses;   /* likewise */
};

static struct piece piece_of(const struct event *event, enum cause cause, uint64_t ns)
{
    return (struct piece){
        .ns = ns, .stack = event->stack, .cause = cause, .attributes = event->attributes
    };
}

static uint64_t place_key(const struct evidence *e, const struct piece *piece)
{
    struct pinning pinning = stack_pinning(e->profile, piece->stack, piece->cause);
    return key_pair(piece->cause << 1 | pinning.is_pinned, site_method(e->facts, piece->stack));
}

static int most_time_first(const void *left, const void *right)
{
    return compare_u64(right, left);
}

/* Both structures begin with their time. Pieces come heaviest first, so each place gets its own. */
static bool rank_places(struct virtual_places *places, struct pieces *pieces,
                        const struct evidence *e)
{
    struct key_set keys = { 0 };
    bool ok = true;
    if (pieces->list.count)
        qsort(pieces->list.items, pieces->list.count, sizeof(struct piece), most_time_first);
    for (size_t i = 0; ok && i < pieces->list.count; i++) {
        const struct piece *piece = &pieces->list.items[i];
        struct subject_time subject = waited_on(e->profile, piece->attributes);
        struct virtual_place first = { 0, piece->cause, piece->stack, subject };
        uint32_t number = key_set_add(&keys, place_key(e, piece));
        if (!(ok = number && (number <= places->list.count || ARRAY_PUSH(places->list, first))))
            break;
        struct virtual_place *place = &places->list.items[number - 1];
        place->ns += piece->ns;
        place->subject.ns += subject.name && subject.name == place->subject.name ? piece->ns : 0;
        places->ns += piece->ns;
    }
    if (places->list.count)
        qsort(places->list.items, places->list.count, sizeof *places->list.items, most_time_first);
    key_set_release(&keys);
    pieces_release(pieces);
    return ok;
}

static bool add_backlog(struct tally *t, const struct event *event)
{
    uint32_t jvm = thread_at(t->e->profile, event->thread)->jvm;
    struct window time = { event->time, end_of(event->time, event->duration) };
    t->time->queued_ns += event->weight;
    if (!t->backlogs.count)
        t->jvm = jvm;
    return jvm != t->jvm || ARRAY_PUSH(t->backlogs, (struct backlog){ time, event->weight, 0 });
}

/* As idle_guess.c judges a platform thread's task, as far as a single stack can tell. */
static bool seems_idle(const struct evidence *e, const struct event *wait)
{
    struct wait_shape shape = wait_shape_of(e->profile, e->facts, wait);
    if (stack_ends_in_mark(e->profile, wait->stack, SILENT_CONNECTION))
        return !shape.called_back;
    return shape.means == MEANS_INPUT && shape.depth <= LOOP_DEPTH && !shape.is_outgoing;
}

static bool is_idle(struct tally *t, const struct event *event)
{
    const struct evidence *e = t->e;
    if (event_idle_kind(e->facts, event))
        return true;
    if ((event->activity != ACTIVITY_PARK && event->activity != ACTIVITY_NETWORK) ||
        stack_is_held_up(e->facts, event->stack))
        return false;
    uint8_t *guess = &t->guesses[event->stack];
    if (*guess == NOT_GUESSED)
        *guess = seems_idle(e, event) ? GUESSED_IDLE : GUESSED_BUSY;
    return *guess == GUESSED_IDLE;
}

static bool add_unmounted(struct tally *t, const struct track *track)
{
    const struct evidence *e = t->e;
    for (size_t i = 0; i < track->events.count; i++) {
        struct event event;
        if (!view_event(e->view, track, &track->events.items[i], &event))
            continue;
        t->time->was_sampled = true;
        if (is_idle(t, &event)) {
            t->time->idle_ns += event.weight;
            continue;
        }
        t->time->samples += event.count;
        if (event.activity == ACTIVITY_RUNQUEUE
                ? !add_backlog(t, &event)
                : !pieces_add(&t->waits,
                              piece_of(&event, event_cause(e->facts, &event), event.weight)))
            return false;
    }
    return true;
}

/* Puts them in order, and joins those of one round of sampling. */
static void order_backlogs(struct tally *t)
{
    struct backlog *all = t->backlogs.items;
    size_t count = 0;
    qsort(all, t->backlogs.count, sizeof *all, compare_u64);
    for (size_t i = 0; i < t->backlogs.count; i++) {
        struct backlog *last = count ? &all[count - 1] : NULL;
        if (last && all[i].time.from < last->time.to) {
            last->ns += all[i].ns;
            continue;
        }
        all[count++] =
            (struct backlog){ all[i].time, all[i].ns, last ? last->ns_before + last->ns : 0 };
    }
    t->backlogs.count = count;
}

/* How long virtual threads had waited for carriers by this time, all together. */
static uint64_t queued_by(const struct tally *t, uint64_t time)
{
    size_t begun = PARTITION_POINT(i, t->backlogs.count, t->backlogs.items[i].time.from < time);
    if (!begun)
        return 0;
    const struct backlog *b = &t->backlogs.items[begun - 1];
    return b->ns_before + (time >= b->time.to
                               ? b->ns
                               : scale_u64(b->ns, time - b->time.from, window_length(b->time)));
}

static uint64_t queued_during(const struct tally *t, uint64_t time, uint64_t length)
{
    return queued_by(t, end_of(time, length)) - queued_by(t, time);
}

/* False when no stack is a carrier's. */
static bool find_virtual_stacks(struct tally *t)
{
    const struct profile *p = t->e->profile;
    bool any = false;
    for (frame_id id = 1; !any && id < p->frames.count; id++)
        any = strcmp(profile_text(p, frame_at(p, id)->owner), "java/lang/VirtualThread") == 0;
    for (stack_id id = 1; any && id < p->stacks.count; id++) {
        const char *name = profile_text(p, stack_leaf(p, id)->name);
        t->runs_virtual[id] = t->runs_virtual[stack_parent(p, id)] ||
                              strcmp(name, "runContinuation") == 0 ||
                              strcmp(name, "parkOnCarrierThread") == 0;
    }
    return any;
}

static bool is_carrier(const struct tally *t, thread_id thread)
{
    const struct timeline *both[] = { &t->e->waits, &t->e->cpu };
    for (size_t i = 0; i < ARRAY_SIZE(both); i++)
        for (struct moment_range r = timeline_from(both[i], thread, 0); r.next != r.end; r.next++)
            if (t->runs_virtual[r.next->event->stack])
                return true;
    return false;
}

/* Adds one carrier's events, and widens `*seen` to hold them. */
static bool add_carrier(struct tally *t, const struct timeline *timeline, thread_id thread,
                        struct window *seen)
{
    const struct evidence *e = t->e;
    bool counts = thread_at(e->profile, thread)->jvm == t->jvm;
    for (struct moment_range r = timeline_from(timeline, thread, 0); r.next != r.end; r.next++) {
        struct event event;
        if (!view_event(e->view, timeline->track, r.next->event, &event))
            continue;
        enum cause cause = track_event_cause(e->facts, timeline->track, &event);
        if (stack_pinning(e->profile, event.stack, cause).is_pinned &&
            !pieces_add(&t->pinned, piece_of(&event, cause, event.weight)))
            return false;
        uint64_t length = event.duration ? event.duration : event.weight;
        *seen = (struct window){ min_u64(seen->from, event.time),
                                 max_u64(seen->to, end_of(event.time, length)) };
        uint64_t ns = scale_u64(queued_during(t, event.time, length), event.weight, length);
        if (counts && ns && !event_idle_kind(e->facts, &event) &&
            !pieces_add(&t->carriers, piece_of(&event, cause, ns)))
            return false;
    }
    return true;
}

/* Each carrier answers for an equal part of the waiting that went on while it lived. */
static bool add_carriers(struct tally *t)
{
    const struct evidence *e = t->e;
    uint64_t whole = 0;
    uint64_t explained = 0;
    for (thread_id thread = 1; thread < e->profile->threads.count; thread++) {
        struct window seen = { UINT64_MAX, 0 };
        if (!is_carrier(t, thread))
            continue;
        if (!add_carrier(t, &e->waits, thread, &seen) ||
            (e->basis != BASIS_WALL && !add_carrier(t, &e->cpu, thread, &seen)))
            return false;
        if (thread_at(e->profile, thread)->jvm == t->jvm)
            whole = end_of(whole, queued_during(t, seen.from, window_length(seen)));
    }
    for (size_t i = 0; i < t->carriers.list.count; i++)
        explained = end_of(explained, t->carriers.list.items[i].ns);
    uint64_t queued = queued_by(t, UINT64_MAX);
    for (size_t i = 0; i < t->carriers.list.count; i++) {
        struct piece *piece = &t->carriers.list.items[i];
        piece->ns = scale_u64(piece->ns, queued, max_u64(max_u64(whole, explained), queued));
    }
    return true;
}

bool virtual_time_build(struct virtual_time *time, const struct evidence *e)
{
    *time = (struct virtual_time){ 0 };
    const struct track *track = profile_find_track(e->profile, EVENT_UNMOUNTED);
    struct tally t = { .e = e, .time = time };
    t.runs_virtual = calloc(e->profile->stacks.count, sizeof *t.runs_virtual);
    t.guesses = calloc(e->profile->stacks.count, sizeof *t.guesses);
    bool ok = t.runs_virtual && t.guesses && (!track || add_unmounted(&t, track));
    if (ok && t.backlogs.count)
        order_backlogs(&t);
    ok = ok && (!find_virtual_stacks(&t) || add_carriers(&t));
    ok &= rank_places(&time->waits, &t.waits, e);
    ok &= rank_places(&time->carriers, &t.carriers, e);
    ok &= rank_places(&time->pinned, &t.pinned, e);
    free(t.backlogs.items);
    free(t.runs_virtual);
    free(t.guesses);
    return ok;
}

void virtual_time_release(struct virtual_time *time)
{
    free(time->waits.list.items);
    free(time->carriers.list.items);
    free(time->pinned.list.items);
    *time = (struct virtual_time){ 0 };
}
