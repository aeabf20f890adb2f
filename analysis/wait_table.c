/* One pass ranks the names by their time, and a second fills in the histograms of the first few. */
#include "analysis/wait_table.h"

#include "analysis/idle_guess.h"
#include <stdlib.h>
#include <string.h>

enum {
    /* A sampled wait stands for a number of waits that is not whole, so counts are in these parts.
     */
    PARTS = 256,
    MAX_STOOD_FOR = 1 << 24
};

struct row_tally {
    struct wait_row *row;
    struct population all;
};

struct name_total {
    uint64_t ns;
    const char *text;
    string_id name;
    struct row_tally *tally; /* NULL if it has no row */
};

struct list_tally {
    struct wait_list *list;
    enum attribute attribute;
    struct name_total *names; /* by string */
    struct row_tally *rows;
};

struct tally {
    const struct evidence *evidence;
    size_t string_count;
    struct list_tally lists[2]; /* peers, then files */
    struct row_tally *runqueue;
};

uint64_t wait_bar_floor(size_t bar)
{
    uint64_t floor = bar % 2 ? 10000 : 3000;
    for (size_t i = 0; i < bar / 2; i++)
        floor *= 10;
    return bar ? floor : 0;
}

/* False for an event that the table leaves out. Else *wait is its part inside the window. */
static bool take_wait(const struct evidence *e, size_t index, struct event *wait)
{
    const struct event *event = &e->waits.track->events.items[index];
    return (event->activity == ACTIVITY_NETWORK || event->activity == ACTIVITY_DISK ||
            event->activity == ACTIVITY_RUNQUEUE) &&
           view_event(e->view, e->waits.track, event, wait) && !guess_idle_kind(e->idle, event);
}

/* NULL for the run queue. A file can be on the network, so a name counts before the activity. */
static struct name_total *total_of(struct tally *tally, const struct event *wait)
{
    const struct profile *p = tally->evidence->profile;
    if (wait->activity == ACTIVITY_RUNQUEUE)
        return NULL;
    bool is_file = !event_attribute(p, wait, ATTRIBUTE_PEER) &&
                   (event_attribute(p, wait, ATTRIBUTE_FILE) || wait->activity == ACTIVITY_DISK);
    const struct list_tally *l = &tally->lists[is_file];
    return &l->names[event_attribute(p, wait, l->attribute)];
}

static void add_totals(struct tally *tally)
{
    const struct evidence *e = tally->evidence;
    for (size_t i = 0; i < e->waits.track->events.count; i++) {
        struct event wait;
        struct name_total *total = take_wait(e, i, &wait) ? total_of(tally, &wait) : NULL;
        if (total)
            total->ns = end_of(total->ns, wait.weight);
    }
}

static int most_time_first(const void *left, const void *right)
{
    const struct name_total *a = left;
    const struct name_total *b = right;
    return a->ns != b->ns ? compare_u64(b, a) : strcmp(a->text, b->text);
}

static bool choose_rows(const struct tally *tally, struct list_tally *l)
{
    ARRAY_OF(struct name_total) ranked = { 0 };
    bool ok = true;
    for (string_id name = 1; ok && name < tally->string_count; name++) {
        struct name_total total = { l->names[name].ns, .name = name };
        total.text = total.ns ? profile_text(tally->evidence->profile, name) : NULL;
        ok = !total.ns || ARRAY_PUSH(ranked, total);
    }
    if (ranked.count)
        qsort(ranked.items, ranked.count, sizeof *ranked.items, most_time_first);
    struct wait_list *list = l->list;
    size_t count = min_u64(ranked.count, MAX_WAIT_ROWS);
    ok = ok && (l->rows = calloc(count + 1, sizeof *l->rows)) &&
         ARRAY_RESERVE(list->rows, count + 1);
    for (size_t i = 0; ok && i < count; i++) {
        list->rows.items[list->rows.count++] = (struct wait_row){ .name = ranked.items[i].name };
        l->rows[i].row = &list->rows.items[i];
        l->names[ranked.items[i].name].tally = &l->rows[i];
    }
    for (size_t i = count; i < ranked.count; i++)
        list->more_ns = end_of(list->more_ns, ranked.items[i].ns);
    list->more = ranked.count - count;
    list->unnamed_ns = l->names[0].ns;
    free(ranked.items);
    return ok;
}

static void add_wait(struct row_tally *tally, const struct event *wait)
{
    struct wait_row *row = tally->row;
    tally->all.total_ns = end_of(tally->all.total_ns, wait->weight);
    if (!wait->duration)
        return;
    uint64_t parts =
        min_u64(scale_u64(PARTS, max_u64(wait->weight, wait->duration), wait->duration),
                (uint64_t)MAX_STOOD_FOR * PARTS);
    tally->all.buckets[histogram_bucket(wait->duration)] += parts;
    tally->all.count += parts;
    row->recorded++;

    size_t bar = 0;
    while (bar + 1 < WAIT_BARS && wait->duration >= wait_bar_floor(bar + 1))
        bar++;
    row->bars[bar].count += parts;
    row->bars[bar].ns = end_of(row->bars[bar].ns, wait->weight);
    if (wait->duration > tally->all.max_ns ||
        (wait->duration == tally->all.max_ns && wait->time < row->longest_at)) {
        tally->all.max_ns = wait->duration;
        row->longest_at = wait->time;
        row->stack = wait->stack;
        row->thread = wait->thread;
    }
}

static void add_waits(struct tally *tally)
{
    const struct evidence *e = tally->evidence;
    for (size_t i = 0; i < e->waits.track->events.count; i++) {
        struct event wait;
        if (!take_wait(e, i, &wait))
            continue;
        const struct name_total *total = total_of(tally, &wait);
        struct row_tally *row = total ? total->tally : tally->runqueue;
        if (row)
            add_wait(row, &wait);
    }
}

static uint64_t whole(uint64_t parts)
{
    return (parts + PARTS / 2) / PARTS;
}

static void finish_row(struct wait_row *row, const struct population *all)
{
    row->latency = population_latency(all);
    row->latency.count = whole(row->latency.count);
    for (size_t bar = 0; bar < WAIT_BARS; bar++)
        row->bars[bar].count = whole(row->bars[bar].count);
}

static bool fill(struct tally *tally)
{
    for (struct list_tally *l = tally->lists; l < tally->lists + 2; l++)
        if (!(l->names = calloc(tally->string_count, sizeof *l->names)))
            return false;
    add_totals(tally);
    if (!choose_rows(tally, &tally->lists[0]) || !choose_rows(tally, &tally->lists[1]))
        return false;
    add_waits(tally);
    for (const struct list_tally *l = tally->lists; l < tally->lists + 2; l++)
        for (size_t i = 0; i < l->list->rows.count; i++)
            finish_row(&l->list->rows.items[i], &l->rows[i].all);
    finish_row(tally->runqueue->row, &tally->runqueue->all);
    return true;
}

bool wait_table_build(struct wait_table *table, const struct evidence *e)
{
    *table = (struct wait_table){ .basis = e->basis };
    if (e->basis == BASIS_CPU)
        return true;
    const struct track *track = e->waits.track;
    table->resolution_ns = max_u64(track->interval, accounting_busy_interval(&track->accounting));
    struct row_tally runqueue = { .row = &table->runqueue };
    struct tally tally = {
        .evidence = e,
        .string_count = profile_string_count(e->profile),
        .lists = { { &table->peers, ATTRIBUTE_PEER }, { &table->files, ATTRIBUTE_FILE } },
        .runqueue = &runqueue,
    };
    bool ok = fill(&tally);
    for (struct list_tally *l = tally.lists; l < tally.lists + 2; l++) {
        free(l->names);
        free(l->rows);
    }
    return ok;
}

void wait_table_release(struct wait_table *table)
{
    free(table->peers.rows.items);
    free(table->files.rows.items);
    *table = (struct wait_table){ 0 };
}

bool wait_row_is_estimate(const struct wait_table *table, const struct wait_row *row)
{
    return table->basis == BASIS_WALL || row->latency.count != row->recorded;
}
