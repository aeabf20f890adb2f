/*
 * A stuck thread and an idle one both wait for long, so length alone decides nothing. What differs
 * is the place: an idle thread waits near the method that it began in, and a stuck one down in its
 * work. Where that cannot be told, the wait stays in the findings.
 */
#include "analysis/idle_guess.h"

#include "profile/id_table.h"
#include "profile/rules/wait_shape.h"
#include "profile/served.h"

#include <string.h>

static const char ENDLESS[] = "a wait that never ends";
static const char LOOP_TOP[] = "a wait at the top of a loop";
static const char NO_TRAFFIC[] = "a connection with no traffic";

/* How many methods deep an idle thread may wait. The more a wait can mean, the fewer. */
enum {
    SLEEP_DEPTH = 1,
    SIGNAL_DEPTH = 2,
    TASK_DEPTH = 2,
    ENDLESS_DEPTH = 3,
    INPUT_DEPTH = 4,
};

enum {
    LOOP_TURNS = 3,      /* the waits that show a loop */
    WAITS_TO_CHECK = 16, /* in one request or timed call */
    NO_RANK = 1 << 30,
};

/* All that one thread waited under one chain of Java calls. */
struct habit {
    const struct event *longest;
    uint64_t first_time, count;
    bool in_request; /* its longest wait was part of a request or a timed call */
    struct wait_shape shape;
    const char *kind; /* NULL unless it is guessed to be idle */
};

struct idle_guesses {
    const struct stack_facts *facts;
    struct key_set keys;
    ARRAY_OF(struct habit) habits; /* by a key's number, less one; a thread's are together */
};

bool is_main_thread(const struct profile *p, thread_id thread)
{
    /* The launcher gives it the second name when the main method returns (libjli/java.c). */
    const char *name = profile_text(p, thread_at(p, thread)->name);
    return strcmp(name, "main") == 0 || strcmp(name, "DestroyJavaVM") == 0;
}

static bool asks_to_wait(const struct event *event)
{
    return event->activity == ACTIVITY_PARK || event->activity == ACTIVITY_SLEEP ||
           event->activity == ACTIVITY_NETWORK;
}

static uint64_t key_of(const struct idle_guesses *g, const struct event *event)
{
    return hash_mix(stack_java_path(g->facts, event->stack), event->thread);
}

static struct habit *habit_of(const struct idle_guesses *g, const struct event *event)
{
    uint32_t number = key_set_find(&g->keys, key_of(g, event));
    return number ? &g->habits.items[number - 1] : NULL;
}

static bool add_wait(struct idle_guesses *g, const struct event *wait)
{
    uint32_t number = key_set_add(&g->keys, key_of(g, wait));
    struct habit first = { .longest = wait, .first_time = wait->time };
    if (!number || (number > g->habits.count && !ARRAY_PUSH(g->habits, first)))
        return false;
    struct habit *habit = &g->habits.items[number - 1];
    habit->count++;
    if (wait->duration > habit->longest->duration)
        habit->longest = wait;
    return true;
}

static bool find_habits(struct idle_guesses *g, const struct evidence *e)
{
    size_t count = e->basis == BASIS_CPU ? 0 : e->waits.track->events.count;
    for (size_t i = 0; i < count; i++) {
        const struct event *event = e->waits.moments[i].event;
        if (asks_to_wait(event) && stack_java_path(e->facts, event->stack) &&
            !stack_is_held_up(e->facts, event->stack) && !add_wait(g, event))
            return false;
    }
    return true;
}

/* A pool's threads share their chains of calls, so each chain is walked only once. */
static bool find_shapes(struct idle_guesses *g, const struct profile *p)
{
    struct key_set paths = { 0 };
    ARRAY_OF(struct wait_shape) shapes = { 0 }; /* by a path's number, less one */
    bool ok = true;
    for (size_t i = 0; ok && i < g->habits.count; i++) {
        const struct event *wait = g->habits.items[i].longest;
        uint32_t number =
            key_set_add(&paths, hash_mix(stack_java_path(g->facts, wait->stack), wait->activity));
        ok = number &&
             (number <= shapes.count || ARRAY_PUSH(shapes, wait_shape_of(p, g->facts, wait)));
        if (ok)
            g->habits.items[i].shape = shapes.items[number - 1];
    }
    key_set_release(&paths);
    free(shapes.items);
    return ok;
}

/* Without `is_exact`, the thread may have passed the request on, and gone back to its input. */
static void mark_request(struct idle_guesses *g, const struct evidence *e, thread_id thread,
                         struct window w, bool is_exact)
{
    struct moment_range waits = timeline_within(&e->waits, thread, w);
    if (waits.end - waits.next > WAITS_TO_CHECK)
        waits.next = waits.end - WAITS_TO_CHECK;
    for (; waits.next != waits.end; waits.next++) {
        const struct event *wait = waits.next->event;
        struct habit *habit = habit_of(g, wait);
        if (habit && habit->longest == wait && (is_exact || habit->shape.means != MEANS_INPUT))
            habit->in_request |=
                window_length(window_clip(w, wait->time, wait->duration)) > wait->duration / 2;
    }
}

static void mark_requests(struct idle_guesses *g, const struct evidence *e)
{
    const struct profile *p = e->profile;
    for (size_t i = 0; i < p->spans->kept.count; i++) {
        const struct span *call = &p->spans->kept.items[i];
        struct window w = { call->time, end_of(call->time, call->duration) };
        mark_request(g, e, call->thread, w, true);
    }
    for (size_t i = 0; i < p->served[SERVED_PROBE].legs.count; i++) {
        const struct leg *leg = &p->served[SERVED_PROBE].legs.items[i];
        mark_request(g, e, leg->thread, (struct window){ leg->start, leg->end }, true);
    }
    for (size_t i = 0; i < p->served[SERVED_SOCKET].open.count; i++) {
        const struct request *open = &p->served[SERVED_SOCKET].open.items[i];
        struct window w = { open->time, end_of(open->time, open->duration) };
        mark_request(g, e, open->reader, w, false);
    }
}

/* What a thread's waits together show. */
struct life {
    uint64_t recorded_ns; /* of its JVM */
    uint64_t length;      /* from its first wait to the end of its last */
    uint64_t last_free;   /* when a rule last found it waiting for work */
};

static struct life life_of(const struct evidence *e, thread_id thread)
{
    struct life life = { .recorded_ns = pauses_of(e, thread)->recorded_ns };
    struct moment_range waits = timeline_from(&e->waits, thread, 0);
    if (waits.next != waits.end)
        life.length = waits.end[-1].end - waits.next->event->time;
    while (waits.end != waits.next && !life.last_free)
        if (stack_is_idle(e->facts, (--waits.end)->event->stack))
            life.last_free = waits.end->event->time;
    return life;
}

static bool never_ends(const struct habit *habit, const struct life *life)
{
    return habit->longest->duration > life->recorded_ns - life->recorded_ns / 10;
}

/* The recorder names an accepted connection after its client: see recorder/ingest/wait_targets.h.
 */
static bool is_on_accepted_connection(const struct profile *p, const struct event *wait)
{
    const char *peer = profile_text(p, event_attribute(p, wait, ATTRIBUTE_PEER));
    return strncmp(peer, "client ", strlen("client ")) == 0 ||
           strncmp(peer, "clients of ", strlen("clients of ")) == 0 ||
           strcmp(peer, "[other clients]") == 0;
}

/*
 * On an accepted connection, a server awaits its client's next message. On one that the JVM opened,
 * the application awaits a reply, but a library's own thread reads whatever may come.
 */
static const char *guess_socket(const struct profile *p, const struct habit *habit)
{
    const struct wait_shape *shape = &habit->shape;
    if (is_on_accepted_connection(p, habit->longest))
        return shape->in_task && shape->called_back ? NULL : NO_TRAFFIC;
    bool is_library_thread =
        !shape->in_task && !shape->application_depth && !is_main_thread(p, habit->longest->thread);
    return is_library_thread ? NO_TRAFFIC : NULL;
}

/* The main thread of a program that is followed from its start is idle only once it has retired. */
static bool waits_until_exit(const struct profile *p, const struct habit *habit,
                             const struct life *life)
{
    const struct event *wait = habit->longest;
    bool is_last = end_of(end_of(wait->time, wait->duration), life->recorded_ns / 10) >= p->end;
    return is_last && wait->duration > life->recorded_ns / 2 && wait->activity == ACTIVITY_PARK;
}

/* A server's main thread starts the others, however many calls deep, and then awaits the end. */
static bool main_has_retired(const struct profile *p, const struct habit *habit,
                             const struct life *life)
{
    const struct wait_shape *shape = &habit->shape;
    bool can_mean_anything = shape->means == MEANS_SIGNAL || shape->means == MEANS_INPUT;
    if (can_mean_anything && shape->application_depth > ENDLESS_DEPTH)
        return false;
    return p->launched ? waits_until_exit(p, habit, life) : never_ends(habit, life);
}

static const char *guess_own_thread(const struct habit *habit, const struct life *life)
{
    const struct wait_shape *shape = &habit->shape;
    uint32_t depth = shape->application_depth ? shape->depth : 0;
    if (shape->means == MEANS_PIPE || shape->means == MEANS_INPUT)
        return depth > INPUT_DEPTH ? NULL : shape->means == MEANS_PIPE ? NO_TRAFFIC : LOOP_TOP;
    if (shape->means != MEANS_SLEEP && never_ends(habit, life) && depth <= ENDLESS_DEPTH)
        return ENDLESS;
    /* Wall samples join a loop's waits into one, if they never catch it at work. */
    bool loops = habit->count >= LOOP_TURNS || life->length > life->recorded_ns / 2;
    return loops && depth <= (shape->means == MEANS_SIGNAL ? SIGNAL_DEPTH : SLEEP_DEPTH) ? LOOP_TOP
                                                                                         : NULL;
}

static const char *guess(const struct profile *p, const struct habit *habit,
                         const struct life *life)
{
    const struct wait_shape *shape = &habit->shape;
    if (habit->in_request || shape->is_outgoing)
        return NULL;
    if (shape->means == MEANS_SOCKET)
        return guess_socket(p, habit);
    /* A task is work, unless it is a loop that was given a pool's thread for good. */
    if (shape->in_task) {
        bool is_loop = shape->means == MEANS_INPUT && life->last_free <= habit->first_time;
        return is_loop && shape->depth <= TASK_DEPTH ? LOOP_TOP : NULL;
    }
    bool is_main = is_main_thread(p, habit->longest->thread);
    if (is_main && main_has_retired(p, habit, life))
        return ENDLESS;
    return is_main && p->launched ? NULL : guess_own_thread(habit, life);
}

static void guess_each(struct idle_guesses *g, const struct evidence *e)
{
    struct life life = { 0 };
    for (size_t i = 0; i < g->habits.count; i++) {
        struct habit *habit = &g->habits.items[i];
        if (i == 0 || habit->longest->thread != habit[-1].longest->thread)
            life = life_of(e, habit->longest->thread);
        habit->kind = guess(e->profile, habit, &life);
    }
}

/* The lower, the likelier that it is where a loop takes its work. */
static uint32_t rank_of(const struct idle_guesses *g, const struct habit *habit)
{
    enum wait_means means = habit->shape.means;
    if (stack_is_idle(g->facts, habit->longest->stack) || (habit->kind && means == MEANS_SOCKET))
        return INPUT_DEPTH;
    if (!habit->kind)
        return NO_RANK;
    bool takes_input = means == MEANS_INPUT || means == MEANS_PIPE;
    return takes_input ? min_u64(habit->shape.depth, INPUT_DEPTH)
                       : INPUT_DEPTH + 1 + habit->shape.depth;
}

/*
 * A loop has one top. If any of the threads that began in one method waits for work higher up, the
 * other waits of them all are part of the work: so a stuck worker stands out from its idle fellows.
 */
static bool keep_top_of_each_loop(struct idle_guesses *g)
{
    uint32_t *best = malloc(method_limit(g->facts) * sizeof *best); /* by entry */
    if (!best)
        return false;
    for (size_t entry = 0; entry < method_limit(g->facts); entry++)
        best[entry] = NO_RANK;
    for (size_t i = 0; i < g->habits.count; i++) {
        const struct habit *habit = &g->habits.items[i];
        best[habit->shape.entry] = min_u64(best[habit->shape.entry], rank_of(g, habit));
    }
    for (size_t i = 0; i < g->habits.count; i++) {
        struct habit *habit = &g->habits.items[i];
        if (habit->shape.means != MEANS_SOCKET && rank_of(g, habit) > best[habit->shape.entry])
            habit->kind = NULL;
    }
    free(best);
    return true;
}

struct idle_guesses *idle_guesses_new(const struct evidence *e)
{
    struct idle_guesses *g = calloc(1, sizeof *g);
    if (!g)
        return NULL;
    g->facts = e->facts;
    if (find_habits(g, e) && find_shapes(g, e->profile)) {
        mark_requests(g, e);
        guess_each(g, e);
        if (keep_top_of_each_loop(g))
            return g;
    }
    idle_guesses_free(g);
    return NULL;
}

void idle_guesses_free(struct idle_guesses *guesses)
{
    if (!guesses)
        return;
    key_set_release(&guesses->keys);
    free(guesses->habits.items);
    free(guesses);
}

const char *guess_idle_kind(const struct idle_guesses *guesses, const struct event *event)
{
    const char *kind = event_idle_kind(guesses->facts, event);
    /* A thread that is stopped in the place where it idles loses nothing by it. */
    bool is_stopped = event->activity == ACTIVITY_GC || event->activity == ACTIVITY_SAFEPOINT ||
                      event->activity == ACTIVITY_STOPPED;
    if (kind || !(asks_to_wait(event) || is_stopped))
        return kind;
    const struct habit *habit = habit_of(guesses, event);
    return habit ? habit->kind : NULL;
}
