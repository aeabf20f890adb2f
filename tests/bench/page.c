/* Writes the page of a very large made-up profile to standard output, for page.js to time. */
#include "converters/output.h"
#include "profile/served.h"
#include "profile/totals.h"

#include <math.h>
#include <stdlib.h>

enum {
    THREADS = 2000,
    POOLS = 8,
    STACKS = 100000,
    METHODS = 20000,
    FRAMEWORK_DEPTH = 22,
    DEEPEST = 60,
    MAX_NEW_FRAMES = 8,
    /* With 2,000 threads, a million events in all. */
    CPU_PER_THREAD = 200,
    WALL_PER_THREAD = 150,
    OFFCPU_PER_THREAD = 150,
    REQUESTS_PER_THREAD = 10,
    ENDPOINTS = 40,
    PEERS = 30,
    PAUSES = 120,
};

#define START (UINT64_C(1700000000) * NS_PER_S)
#define LENGTH (60 * NS_PER_S)

struct maker {
    struct profile *p;
    uint64_t seed;
    stack_id stacks[STACKS];
    size_t used; /* every stack is used once before any is used again */
};

static uint64_t below(struct maker *m, uint64_t limit)
{
    m->seed++;
    return hash_mix(hash_mix(0, m->seed), m->seed) % limit;
}

/* Low numbers are much more likely, as hot code is. */
static uint64_t skewed(struct maker *m, uint64_t limit)
{
    return (uint64_t)(pow((double)below(m, 1 << 30) / (1 << 30), 3) * (double)limit);
}

static stack_id call(struct maker *m, stack_id parent, const char *package, uint64_t method)
{
    char owner[96];
    char name[32];
    snprintf(owner, sizeof owner, "%s/part%u/Component%u", package, (unsigned)(method % 97),
             (unsigned)(method / 8));
    snprintf(name, sizeof name, "operation%u", (unsigned)(method % 8));
    struct frame frame = { .owner = profile_string(m->p, owner),
                           .name = profile_string(m->p, name),
                           .type = method % FRAME_JAVA };
    return profile_stack(m->p, parent, profile_frame(m->p, frame));
}

static size_t depth_of(const struct profile *p, stack_id stack)
{
    size_t depth = 0;
    for (; stack; stack = stack_parent(p, stack))
        depth++;
    return depth;
}

/* Each stack branches off an earlier one, a few frames above that one's leaf. */
static void make_stacks(struct maker *m)
{
    stack_id trunk = 0;
    for (int i = 0; i < FRAMEWORK_DEPTH; i++)
        trunk = call(m, trunk, "org/apache/catalina", i);
    for (size_t i = 0; i < STACKS;) {
        stack_id stack = i ? m->stacks[below(m, i)] : trunk;
        for (uint64_t up = below(m, MAX_NEW_FRAMES); up && stack != trunk; up--)
            stack = stack_parent(m->p, stack);
        if (depth_of(m->p, stack) > DEEPEST - MAX_NEW_FRAMES)
            continue;
        size_t before = m->p->stacks.count;
        for (uint64_t down = 1 + below(m, MAX_NEW_FRAMES); down; down--)
            stack = call(m, stack, "com/example", skewed(m, METHODS));
        if (m->p->stacks.count > before || m->p->out_of_memory)
            m->stacks[i++] = stack;
    }
}

static stack_id next_stack(struct maker *m)
{
    return m->stacks[m->used < STACKS ? m->used++ : skewed(m, STACKS)];
}

/* One piece of code always calls the same peer. */
static attributes_id peer_of(struct maker *m, stack_id stack)
{
    char name[32];
    snprintf(name, sizeof name, "10.0.0.%u:5432", stack % PEERS);
    return profile_attributes(
        m->p, (struct attributes){ { [ATTRIBUTE_PEER] = profile_string(m->p, name) } });
}

static void add_events(struct maker *m, enum event_kind kind, const char *name, uint64_t each)
{
    static const uint8_t activities[] = { ACTIVITY_LOCK, ACTIVITY_PARK, ACTIVITY_NETWORK,
                                          ACTIVITY_SLEEP, ACTIVITY_RUNNING };
    struct track *track = profile_track(m->p, kind, name);
    track->interval = 10 * NS_PER_MS;
    uint64_t slot = LENGTH / each;
    for (thread_id thread = 1; thread <= THREADS; thread++)
        for (uint64_t i = 0; i < each; i++) {
            struct event event = { .time = START + i * slot + below(m, slot / 2),
                                   .weight = track->interval,
                                   .count = 1,
                                   .thread = thread,
                                   .stack = next_stack(m),
                                   .activity = ACTIVITY_RUNNING };
            if (kind != EVENT_CPU) {
                event.weight = event.duration = NS_PER_MS + skewed(m, slot / 2 - NS_PER_MS);
                event.activity = activities[below(m, kind == EVENT_WALL ? 5 : 4)];
            }
            if (event.activity == ACTIVITY_NETWORK)
                event.attributes = peer_of(m, event.stack);
            profile_add_event(m->p, track, &event);
        }
}

/* The request of a timed call. It first waits in a queue, for the thread that makes the call. */
static void serve(struct maker *m, const struct span *call)
{
    struct served_set *set = &m->p->served[SERVED_PROBE];
    char name[32];
    snprintf(name, sizeof name, "GET /service%u/{id}", (unsigned)skewed(m, ENDPOINTS));
    int endpoint = profile_endpoint(m->p, SERVED_PROBE, name);
    uint64_t queued = call->time - min_u64(call->time - START, skewed(m, 20 * NS_PER_MS));
    uint64_t end = call->time + call->duration;
    struct request request = { .time = queued,
                               .duration = end - queued,
                               .path = set->kept.count + 1,
                               .endpoint = (uint32_t)endpoint,
                               .weight = 1,
                               .reader = call->thread,
                               .writer = call->thread };
    struct leg leg = { request.path, queued, call->time, end, .thread = call->thread };
    set->recorded = true;
    if (endpoint < 0 || !ARRAY_PUSH(set->kept, request) || !ARRAY_PUSH(set->legs, leg))
        m->p->out_of_memory = true;
    else
        span_method_count(&set->endpoints.items[endpoint], request.duration, 1);
}

static void add_requests(struct maker *m)
{
    int index = profile_span_method(m->p, "com.example.Server.handle");
    uint64_t slot = LENGTH / REQUESTS_PER_THREAD;
    for (uint64_t i = 0; index >= 0 && i < (uint64_t)THREADS * REQUESTS_PER_THREAD; i++) {
        struct span span = { .time = START + i / THREADS * slot + below(m, slot - NS_PER_S),
                             .duration = NS_PER_MS + skewed(m, 1000) * skewed(m, NS_PER_MS),
                             .method = (uint32_t)index,
                             .thread = 1 + i % THREADS,
                             .weight = 1 };
        struct span_method *method = &m->p->spans->methods.items[index];
        method->count++;
        method->total_ns += span.duration;
        method->max_ns = max_u64(method->max_ns, span.duration);
        method->buckets[histogram_bucket(span.duration)]++;
        profile_add_span(m->p, &span);
        serve(m, &span);
    }
}

int main(void)
{
    static struct maker m;
    m.p = profile_new();
    if (!m.p)
        return 1;
    m.p->start = START;
    m.p->end = START + LENGTH;
    for (unsigned i = 0; i < THREADS; i++) {
        char name[32];
        snprintf(name, sizeof name, "pool-%c-worker-%u", 'a' + i % POOLS, i / POOLS);
        profile_add_thread(m.p, 100 + i, name);
    }
    make_stacks(&m);
    add_events(&m, EVENT_CPU, "cpu", CPU_PER_THREAD);
    add_events(&m, EVENT_WALL, "wall", WALL_PER_THREAD);
    add_events(&m, EVENT_OFFCPU, "offcpu", OFFCPU_PER_THREAD);
    add_requests(&m);
    for (uint64_t i = 0; i < PAUSES; i++)
        profile_add_pause(m.p,
                          (struct gc_pause){ .time = START + i * (LENGTH / PAUSES),
                                             .duration = NS_PER_MS + below(&m, 30 * NS_PER_MS) });

    size_t events = 0;
    for (size_t i = 0; i < m.p->track_count; i++)
        events += m.p->tracks[i].events.count;
    fprintf(stderr, "%zu samples, %zu distinct stacks of %zu nodes, %d threads\n", events, m.used,
            m.p->stacks.count - 1, THREADS);

    struct error err = { "out of memory" };
    struct options options = { 0 };
    bool failed = m.p->out_of_memory || output_write(m.p, OUTPUT_HTML, &options, stdout, &err) < 0;
    if (failed)
        fprintf(stderr, "%s\n", err.message);
    profile_free(m.p);
    return failed;
}
