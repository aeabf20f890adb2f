#include "agent/probes/span/tally.h"

#include "agent/probes/events.h"
#include "agent/runtime/resources.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

enum {
    ROWS = HISTOGRAM_BUCKETS / HISTOGRAM_STEPS, /* a row is one power of two */
    STRIPES = 8,                                /* so that busy threads seldom share a line */
    ROOM_PER_SECOND = 2500,                     /* see keep_shift; shared by the busy methods */
    LEAST_ROOM = 50,
    /* Until a flush has seen a sudden flood, each so many kept calls halve their row's chance. */
    BURST = 512,
};

struct stripe {
    _Alignas(64) _Atomic uint64_t total_ns;
    _Atomic uint64_t max_ns;
    _Atomic uint64_t used_rows;
    _Atomic uint32_t calls[HISTOGRAM_BUCKETS];
};

struct tally {
    struct stripe stripes[STRIPES];
    _Atomic uint8_t shifts[HISTOGRAM_BUCKETS];
    _Atomic uint32_t kept_since_flush[ROWS];
    _Atomic bool is_named, is_announced;
    char name[PROBE_MAX_NAME];

    /* Only the flush uses the rest. */
    bool was_called, has_unsent, is_thinning;
    uint64_t unsent_total_ns, unsent_max_ns, unsent[HISTOGRAM_BUCKETS];
    uint64_t adapted_at;
    float recent_seconds, recent[HISTOGRAM_BUCKETS]; /* both fade within about a second */
};

/* Mapped once and for good; only the pages that a recording touches take memory. */
static struct tallies {
    _Atomic uint32_t count;
    uint32_t busy; /* methods that were called or being thinned at the last flush */
    uint64_t opened_at;
    struct tally methods[SPAN_MAX_METHODS];
    uint64_t record[(sizeof(struct probe_span_counts) / 8) + HISTOGRAM_BUCKETS];
} * tallies;

bool span_tally_open(void)
{
    if (!tallies && !(tallies = map_zeroed(sizeof *tallies)))
        return false;
    if (madvise(tallies, sizeof *tallies, MADV_DONTNEED) != 0) /* as when memory is locked */
        memset(tallies, 0, sizeof *tallies);
    tallies->opened_at = monotonic_ns();
    return true;
}

void span_tally_close(void)
{
    if (tallies)
        madvise(tallies, sizeof *tallies, MADV_DONTNEED);
}

static bool announce(struct tally *tally)
{
    if (tally->is_announced)
        return true;
    uint64_t method = (uint64_t)(tally - tallies->methods);
    size_t length = strlen(tally->name);
    char record[sizeof(struct probe_span_method) + PROBE_MAX_NAME];
    memcpy(record, &method, sizeof method);
    memcpy(record + sizeof method, tally->name, length);
    if (agent_send(PROBE_SPAN_METHOD, record, sizeof method + length))
        tally->is_announced = true;
    return tally->is_announced;
}

void span_tally_name(uint32_t method, const char *name)
{
    struct tally *tally = &tallies->methods[method];
    if (tally->is_named)
        return;
    memcpy(tally->name, name, strnlen(name, sizeof tally->name - 1));
    announce(tally);
    tally->is_named = true;
    if (method >= tallies->count)
        tallies->count = method + 1;
}

static void add_call(struct stripe *stripe, uint32_t bucket, uint64_t duration)
{
    atomic_fetch_add_explicit(&stripe->total_ns, duration, memory_order_relaxed);
    uint64_t max = stripe->max_ns;
    while (duration > max && !atomic_compare_exchange_weak(&stripe->max_ns, &max, duration))
        continue;
    /* The flush clears the rows first, so in this order it cannot overlook the call. */
    atomic_fetch_add(&stripe->calls[bucket], 1);
    uint64_t row = UINT64_C(1) << bucket / HISTOGRAM_STEPS;
    if (!(stripe->used_rows & row))
        atomic_fetch_or(&stripe->used_rows, row);
}

void span_tally_count(struct probe_span *call)
{
    struct tally *tally = &tallies->methods[call->method];
    uint32_t bucket = histogram_bucket(call->duration);
    add_call(&tally->stripes[call->tid % STRIPES], bucket, call->duration);

    uint64_t random = random_from(call->time, call->duration ^ (uint64_t)call->tid << 32);
    uint32_t shift = tally->shifts[bucket];
    if (!one_in_shift(random, shift))
        return;
    _Atomic uint32_t *kept = &tally->kept_since_flush[bucket / HISTOGRAM_STEPS];
    call->shift = (uint16_t)min_u64(shift + *kept / BURST, MAX_KEEP_SHIFT);
    if (!one_in_shift(random, call->shift))
        return;
    atomic_fetch_add_explicit(kept, 1, memory_order_relaxed);
    if (!tally->is_announced || !agent_send(PROBE_SPAN, call, sizeof *call))
        probe_count_drop(DROP_SPAN);
}

/* Returns whether the stripe had any call. */
static bool collect(struct tally *tally, struct stripe *stripe)
{
    if (!stripe->used_rows)
        return false;
    for (uint64_t rows = atomic_exchange(&stripe->used_rows, 0); rows; rows &= rows - 1) {
        uint32_t row = (uint32_t)__builtin_ctzll(rows);
        tally->kept_since_flush[row] = 0;
        for (uint32_t b = row * HISTOGRAM_STEPS; b < (row + 1) * HISTOGRAM_STEPS; b++) {
            uint32_t calls = stripe->calls[b] ? atomic_exchange(&stripe->calls[b], 0) : 0;
            tally->unsent[b] += calls;
            tally->recent[b] += (float)calls;
        }
    }
    tally->unsent_total_ns += atomic_exchange(&stripe->total_ns, 0);
    tally->unsent_max_ns = max_u64(tally->unsent_max_ns, atomic_exchange(&stripe->max_ns, 0));
    return true;
}

static void adapt(struct tally *tally, uint64_t now, uint64_t room)
{
    uint64_t since = tally->adapted_at ? tally->adapted_at : tallies->opened_at;
    float elapsed = (float)(now - min_u64(since, now)) / (float)NS_PER_S;
    float fade = 1 / (1 + elapsed);
    /* A short burst is no rate yet. */
    float seconds = tally->recent_seconds + elapsed;
    float per_second = seconds > 0.25F ? 1 / seconds : 4;

    float slower = 0;
    for (uint32_t b = HISTOGRAM_BUCKETS; b-- > 0;) {
        slower += tally->recent[b];
        tally->recent[b] = tally->recent[b] > 0.001F ? tally->recent[b] * fade : 0;
        uint8_t shift = (uint8_t)keep_shift((uint64_t)(slower * per_second), room);
        if (tally->shifts[b] != shift)
            tally->shifts[b] = shift;
    }
    tally->is_thinning = tally->shifts[0] > 0;
    tally->recent_seconds = seconds * fade;
    tally->adapted_at = now;
}

/* What the stream has no room for stays here until it has. */
static void send_counts(struct tally *tally)
{
    struct probe_span_counts *record = (struct probe_span_counts *)tallies->record;
    record->method = (uint64_t)(tally - tallies->methods);
    record->total_ns = tally->unsent_total_ns;
    record->max_ns = tally->unsent_max_ns;
    size_t count = 0;
    for (uint32_t b = 0; b < HISTOGRAM_BUCKETS; b++) {
        if (tally->unsent[b])
            record->buckets[count++] =
                (struct probe_bucket){ b, (uint32_t)min_u64(tally->unsent[b], UINT32_MAX) };
    }
    if (!announce(tally) ||
        !agent_send(PROBE_SPAN_COUNTS, record, sizeof *record + count * sizeof *record->buckets))
        return;
    tally->has_unsent = false;
    tally->unsent_total_ns = tally->unsent_max_ns = 0;
    for (size_t i = 0; i < count; i++)
        tally->has_unsent |= (tally->unsent[record->buckets[i].bucket] -= record->buckets[i].calls);
}

void span_tally_flush(uint64_t now)
{
    uint64_t room = max_u64(ROOM_PER_SECOND / max_u64(tallies->busy, 1), LEAST_ROOM);
    tallies->busy = 0;
    for (uint32_t method = 0; method < tallies->count; method++) {
        struct tally *tally = &tallies->methods[method];
        if (!tally->is_named)
            continue;
        bool has_calls = false;
        for (size_t i = 0; i < STRIPES; i++)
            has_calls |= collect(tally, &tally->stripes[i]);
        if (has_calls)
            tally->was_called = tally->has_unsent = true;
        if (has_calls || tally->is_thinning) {
            adapt(tally, now, room);
            tallies->busy++;
        }
        if (tally->has_unsent)
            send_counts(tally);
    }
}

bool span_tally_was_called(uint32_t method)
{
    return tallies->methods[method].was_called;
}
