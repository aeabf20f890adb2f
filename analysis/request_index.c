#include "analysis/request_index.h"

#include "common/search.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* Two sources agree on a request's end within this, and a part in so many of its duration. */
    END_SLACK_NS = 2 * NS_PER_MS,
    END_SLACK_PART = 20,
};

static int compare_legs(const void *left, const void *right)
{
    const struct leg *a = left;
    const struct leg *b = right;
    int order = compare_u64(&a->path, &b->path);
    order = order ? order : compare_u64(&a->queued, &b->queued);
    return order ? order : compare_u64(&a->start, &b->start);
}

/* Also orders entries, which begin with a mark. */
static int compare_marks(const void *left, const void *right)
{
    const struct mark *a = left;
    const struct mark *b = right;
    if (a->thread != b->thread)
        return a->thread < b->thread ? -1 : 1;
    return compare_u64(&a->time, &b->time);
}

struct leg_range request_legs(const struct request_index *index, const struct request *request)
{
    const struct leg *legs = index->legs;
    size_t first = PARTITION_POINT(i, index->leg_count, legs[i].path < request->path);
    size_t end = PARTITION_POINT(i, index->leg_count, legs[i].path <= request->path);
    return (struct leg_range){ legs + first, request->path ? end - first : 0 };
}

static bool add_mark(struct request_index *index, const struct request *r, thread_id thread,
                     uint64_t time)
{
    return !thread || ARRAY_PUSH(index->marks, (struct mark){ time, thread, r->weight > 1 });
}

static bool add_socket_request(struct request_index *index, const struct request *r, bool open)
{
    return add_mark(index, r, r->reader, request_read_time(r)) &&
           (open || add_mark(index, r, r->writer, request_window(r).to));
}

static bool add_probe_request(struct request_index *index, const struct request *r, bool open)
{
    struct leg_range legs = request_legs(index, r);
    bool ok = true;
    for (const struct leg *leg = legs.first; ok && leg < legs.first + legs.count; leg++) {
        /* A leg that is cut off with its request goes on, and a virtual one may end elsewhere. */
        bool ends_here = !leg->virtual_thread && leg->end < request_window(r).to;
        ok = add_mark(index, r, leg->thread, leg->start) &&
             add_mark(index, r, leg->submitter, leg->scheduled ? leg->scheduled : leg->queued) &&
             (!ends_here || add_mark(index, r, leg->thread, leg->end));
    }
    if (!ok || !legs.count || !legs.first->thread)
        return ok;
    struct mark mark = { .time = legs.first->start, .thread = legs.first->thread };
    return ARRAY_PUSH(index->entries, (struct entry){ mark, r, legs, open });
}

bool request_index_build(struct request_index *index, const struct evidence *e)
{
    const struct served_set *sockets = &e->profile->served[SERVED_SOCKET];
    const struct served_set *probes = &e->profile->served[SERVED_PROBE];
    *index = (struct request_index){ .evidence = e,
                                     .legs = calloc(probes->legs.count + 1, sizeof *index->legs),
                                     .leg_count = probes->legs.count };
    if (!index->legs)
        return false;
    if (index->leg_count)
        memcpy(index->legs, probes->legs.items, index->leg_count * sizeof *index->legs);
    qsort(index->legs, index->leg_count, sizeof *index->legs, compare_legs);

    bool ok = ARRAY_RESERVE(index->marks, 1) && ARRAY_RESERVE(index->entries, 1);
    for (size_t i = 0; ok && i < sockets->kept.count; i++)
        ok = add_socket_request(index, &sockets->kept.items[i], false);
    for (size_t i = 0; ok && i < sockets->open.count; i++)
        ok = add_socket_request(index, &sockets->open.items[i], true);
    for (size_t i = 0; ok && i < probes->kept.count; i++)
        ok = add_probe_request(index, &probes->kept.items[i], false);
    for (size_t i = 0; ok && i < probes->open.count; i++)
        ok = add_probe_request(index, &probes->open.items[i], true);
    if (!ok)
        return false;
    qsort(index->marks.items, index->marks.count, sizeof(struct mark), compare_marks);
    qsort(index->entries.items, index->entries.count, sizeof(struct entry), compare_marks);
    return true;
}

void request_index_release(struct request_index *index)
{
    free(index->legs);
    free(index->marks.items);
    free(index->entries.items);
    *index = (struct request_index){ 0 };
}

struct mark_range marks_within(const struct request_index *index, thread_id thread, struct window w)
{
    const struct mark *marks = index->marks.items;
    struct mark from = { .time = w.from, .thread = thread };
    struct mark to = { .time = w.to, .thread = thread };
    size_t first = PARTITION_POINT(i, index->marks.count, compare_marks(&marks[i], &from) <= 0);
    size_t end = PARTITION_POINT(i, index->marks.count, compare_marks(&marks[i], &to) < 0);
    return (struct mark_range){ marks + first, marks + max_u64(first, end) };
}

static bool ends_alike(const struct entry *entry, const struct request *socket, bool open)
{
    if (open && entry->open)
        return true;
    uint64_t end = request_window(socket).to;
    for (size_t i = 0; i < entry->legs.count; i++) {
        const struct leg *leg = &entry->legs.first[i];
        /* A carrier has many requests at once, but none that began before this one came is it. */
        bool may_write = leg->virtual_thread ? entry->request->time >= socket->time
                                             : leg->thread == socket->writer;
        if (may_write && leg->start <= end && end <= leg->end)
            return true;
    }
    return distance_u64(end, request_window(entry->request).to) <=
           END_SLACK_NS + socket->duration / END_SLACK_PART;
}

/*
 * A server either gives a connection to a worker, which then reads, or reads on a loop, which then
 * parses. So the probe's request is the reader's last before the read, or its first after it.
 */
const struct request *request_match(const struct request_index *index, const struct request *socket,
                                    bool open)
{
    const struct entry *entries = index->entries.items;
    struct mark read = { .time = request_read_time(socket), .thread = socket->reader };
    size_t at = PARTITION_POINT(i, index->entries.count, compare_marks(&entries[i], &read) <= 0);
    const struct entry *before = at ? &entries[at - 1] : NULL;
    if (before && before->mark.thread == read.thread && before->legs.first->end >= read.time &&
        ends_alike(before, socket, open))
        return before->request;
    const struct entry *after = at < index->entries.count ? &entries[at] : NULL;
    if (after && after->mark.thread == read.thread &&
        after->mark.time < request_window(socket).to && ends_alike(after, socket, open))
        return after->request;
    return NULL;
}
