#include "converters/jfr/jdk_weights.h"

enum {
    /* MAX_NR_OF_JAVA_SAMPLES in hotspot/share/jfr/periodic/sampling/jfrThreadSampler.cpp. */
    THREADS_PER_ROUND = 5,
    /* A virtual thread's sample of so many typical ones is taken for its carrier's first. */
    OUTLIER_FACTOR = 100,
};

static int by_value(const void *left, const void *right)
{
    const uint64_t *a = left;
    const uint64_t *b = right;
    return (*a > *b) - (*a < *b);
}

bool first_samples_exempt(struct first_samples *f, uint64_t serial)
{
    return key_set_add(&f->threads, serial) != 0;
}

void first_samples_release(struct first_samples *f)
{
    key_set_release(&f->threads);
    *f = (struct first_samples){ 0 };
}

/* The weight is its carrier's, which the event does not name. */
static bool is_virtual(const struct thread *thread)
{
    return !thread->tid && thread->java_id;
}

/* Sets `first`, by thread, to its earliest sample if that is the first of the recording. */
static void find_first(struct first_samples *f, const struct profile *p, struct track *alloc,
                       struct event **first)
{
    for (size_t i = 0; i < alloc->events.count; i++) {
        struct event *e = &alloc->events.items[i];
        const struct thread *thread = thread_at(p, e->thread);
        if (!is_virtual(thread) && !key_set_find(&f->threads, thread->serial) &&
            (!first[e->thread] || e->time < first[e->thread]->time))
            first[e->thread] = e;
    }
}

/* The median weight of the samples that are no thread's first; 0 if there are none. */
static uint64_t typical_weight(const struct track *alloc, struct event *const *first,
                               uint64_t *weights)
{
    size_t count = 0;
    for (size_t i = 0; i < alloc->events.count; i++)
        if (first[alloc->events.items[i].thread] != &alloc->events.items[i])
            weights[count++] = alloc->events.items[i].weight;
    qsort(weights, count, sizeof *weights, by_value);
    return count ? weights[count / 2] : 0;
}

static void cut_weights(struct first_samples *f, struct profile *p, struct track *alloc,
                        struct event *const *first, uint64_t typical)
{
    for (struct event *e = alloc->events.items; e < alloc->events.items + alloc->events.count;
         e++) {
        const struct thread *thread = thread_at(p, e->thread);
        bool is_first = first[e->thread] == e;
        bool carriers_first =
            is_virtual(thread) && !f->past_first_chunk && e->weight / OUTLIER_FACTOR > typical;
        if ((is_first || carriers_first) && e->weight > typical) {
            f->dropped_bytes += e->weight - typical;
            e->weight = typical;
        }
        f->kept_bytes += e->weight;
        p->out_of_memory |= is_first && !first_samples_exempt(f, thread->serial);
    }
}

void first_samples_correct(struct first_samples *f, struct profile *p, struct track *alloc)
{
    struct event **first = (struct event **)calloc(p->threads.count, sizeof *first);
    uint64_t *weights = calloc(alloc->events.count + 1, sizeof *weights);
    if (first && weights) {
        find_first(f, p, alloc, first);
        cut_weights(f, p, alloc, first, typical_weight(alloc, first, weights));
    } else {
        p->out_of_memory = true;
    }
    f->past_first_chunk = true;
    free((void *)first);
    free(weights);
}

static int by_time(const void *left, const void *right)
{
    const struct event *a = left;
    const struct event *b = right;
    if (a->time != b->time)
        return a->time > b->time ? 1 : -1;
    return (a->thread > b->thread) - (a->thread < b->thread);
}

/* The sampler sleeps for a period between rounds. Returns the end of the round that starts here. */
static size_t round_end(const struct track *cpu, size_t start)
{
    const struct event *events = cpu->events.items;
    size_t end = start + 1;
    while (end < cpu->events.count && events[end].time - events[end - 1].time < cpu->interval / 2)
        end++;
    return end;
}

static void scale(struct event *events, size_t count, uint64_t most)
{
    unsigned __int128 sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += events[i].weight;
    for (size_t i = 0; sum > most && i < count; i++)
        events[i].weight = max_u64((uint64_t)((unsigned __int128)events[i].weight * most / sum), 1);
}

bool correct_for_thread_limit(struct profile *p, struct track *cpu, uint64_t cpus)
{
    if (p->threads.count <= THREADS_PER_ROUND + 1)
        return false;
    uint64_t *latest = calloc(p->threads.count, sizeof *latest); /* each thread's sample's time */
    p->out_of_memory |= !latest;
    struct event *events = cpu->events.items;
    qsort(events, cpu->events.count, sizeof *events, by_time);
    uint64_t full_since = UINT64_MAX; /* every round from this time on has been full */
    bool changed = false;
    for (size_t start = 0, end; latest && start < cpu->events.count; start = end) {
        end = round_end(cpu, start);
        bool full = end - start >= THREADS_PER_ROUND;
        full_since = full ? min_u64(full_since, events[start].time) : UINT64_MAX;
        bool passed_over = false;
        for (struct event *e = events + start; e < events + end; e++) {
            uint64_t before = latest[e->thread];
            if (before >= full_since && e->time - before > cpu->interval * 3 / 2) {
                e->weight = e->time - before;
                passed_over = true;
            }
            latest[e->thread] = e->time;
        }
        if (passed_over && cpus && start)
            scale(events + start, end - start,
                  cpus * (events[end - 1].time - events[start - 1].time));
        changed |= passed_over;
    }
    free(latest);
    return changed;
}
