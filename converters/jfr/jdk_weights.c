#include "converters/jfr/jdk_weights.h"

#include "common/search.h"

enum {
    /* MAX_NR_OF_JAVA_SAMPLES in hotspot/share/jfr/periodic/sampling/jfrThreadSampler.cpp. */
    THREADS_PER_ROUND = 5,
    /* A virtual thread's sample of so many typical ones is taken for its carrier's first. */
    OUTLIER_FACTOR = 100,
};

/* The load from which a machine is taken to have threads that wait for a CPU. */
static const double FULL_MACHINE = 0.9;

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

bool has_many_threads(struct profile *p, const struct event *events, size_t count)
{
    struct key_set threads = { 0 };
    for (size_t i = 0; i < count && threads.table.count <= THREADS_PER_ROUND; i++)
        p->out_of_memory |= !key_set_add(&threads, events[i].thread);
    bool many = threads.table.count > THREADS_PER_ROUND;
    key_set_release(&threads);
    return many;
}

/* The time between two loads, with its samples: those from `first` up to `end`. */
struct load_period {
    size_t first, end;
    double used_ns;
    bool crowded;
};

static void share_out(struct event *events, size_t first, size_t end, double each_ns)
{
    uint64_t weight = each_ns < (double)INT64_MAX ? max_u64((uint64_t)each_ns, 1) : 1;
    for (size_t i = first; i < end; i++)
        events[i].weight = weight;
}

/*
 * Weighs a run of crowded periods. One without a sample passes its time on to the next. No load
 * covers a chunk's two ends, so if the run reaches one, the samples there get its mean weight.
 */
static void weigh_run(struct track *cpu, const struct load_period *periods, size_t count,
                      bool at_start, bool at_end)
{
    double sum_ns = 0, unshared_ns = 0;
    for (const struct load_period *t = periods; t < periods + count; t++) {
        sum_ns += t->used_ns;
        unshared_ns += t->used_ns;
        if (t->end > t->first) {
            share_out(cpu->events.items, t->first, t->end,
                      unshared_ns / (double)(t->end - t->first));
            unshared_ns = 0;
        }
    }
    size_t first = periods->first, end = periods[count - 1].end;
    double mean_ns = sum_ns / (double)(end - first);
    share_out(cpu->events.items, at_start ? 0 : first, first, mean_ns);
    share_out(cpu->events.items, end, at_end ? cpu->events.count : end, mean_ns);
}

static int by_load_time(const void *left, const void *right)
{
    return by_value(&((const struct cpu_load *)left)->time,
                    &((const struct cpu_load *)right)->time);
}

/* Fills one period fewer than there are loads, since nothing says when the first one's began. */
static void find_periods(const struct track *cpu, const struct cpu_load *loads, size_t count,
                         uint64_t cpus, struct load_period *periods)
{
    const struct event *events = cpu->events.items;
    size_t at = PARTITION_POINT(i, cpu->events.count, events[i].time < loads->time);
    for (const struct cpu_load *load = loads + 1; load < loads + count; load++, periods++) {
        periods->first = at;
        periods->used_ns = load->jvm_user * (double)cpus * (double)(load->time - load[-1].time);
        periods->crowded = load->machine >= FULL_MACHINE;
        for (; at < cpu->events.count && events[at].time < load->time; at++)
            periods->crowded |= events[at].weight != cpu->interval;
        periods->end = at;
    }
}

bool correct_by_load(struct profile *p, struct track *cpu, struct cpu_load *loads, size_t count,
                     uint64_t cpus)
{
    if (count < 2 || !cpus || !has_many_threads(p, cpu->events.items, cpu->events.count))
        return false;
    size_t period_count = count - 1;
    struct load_period *periods = calloc(period_count, sizeof *periods);
    if (!periods) {
        p->out_of_memory = true;
        return false;
    }
    qsort(loads, count, sizeof *loads, by_load_time);
    find_periods(cpu, loads, count, cpus, periods);
    bool changed = false;
    for (size_t start = 0, end; start < period_count; start = end + 1) {
        for (end = start; end < period_count && periods[end].crowded;)
            end++;
        size_t first = periods[start].first;
        if (end > start &&
            has_many_threads(p, cpu->events.items + first, periods[end - 1].end - first)) {
            weigh_run(cpu, periods + start, end - start, start == 0, end == period_count);
            changed = true;
        }
    }
    free(periods);
    return changed;
}
