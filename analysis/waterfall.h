/*
 * A request's waterfall: a row for each queue and each thread that it was in, in time order, with
 * the parts that the row's time is divided into. The page draws it.
 */
#pragma once

#include "analysis/request_split.h"

/* A row's time under one cause, method, and peer or file. */
struct waterfall_part {
    uint64_t ns;
    enum cause cause;
    enum cause doing;  /* in `stack`; for CAUSE_QUEUE, that is the thread that was waited for */
    stack_id stack;    /* 0 where no code is to blame, and for many small parts together */
    uint32_t stop;     /* the number of one of the JVM's own stops, or 0 */
    string_id subject; /* a peer or a file */
    size_t first_bar, bar_count;       /* when it was, as far as events show */
    size_t first_behind, behind_count; /* also in `parts`: what other threads did meanwhile */

    /* Of a part that is behind another. At depth 2, it is behind the one before it in turn. */
    uint32_t depth;
    enum relation relation;
    thread_id thread;
    string_id endpoint;
};

struct waterfall_row {
    enum step_kind kind;
    struct window time;
    thread_id thread;
    uint64_t virtual_thread;
    enum queue_reason reason;
    stack_id joined_in; /* where the request waited for this task, if it did */
    bool is_stop;       /* in place of a step: pauses or safepoints, wherever the request was */
    bool aside;         /* a task of the request that its reply did not wait for */
    size_t first_part, part_count; /* most first; they add up to its time outside those stops */
};

/* Made by calloc. */
struct waterfalls {
    ARRAY_OF(struct waterfall_row) rows;
    ARRAY_OF(struct waterfall_part) parts;
    ARRAY_OF(struct window) bars;
    size_t open_size; /* what open requests have taken of the three */
    uint8_t per_endpoint[SERVED_SOURCE_COUNT][MAX_ENDPOINTS + 1];
};

/*
 * Appends the rows of the request that `s` split last, if there is room: give it the slowest
 * requests first. The slowest few of each endpoint always have room. This uses up the splitter's
 * pieces, and leaves its charges. When memory is short, it sets the splitter's `out_of_memory`.
 */
void waterfalls_add(struct waterfalls *all, struct request_splitter *s, enum served_source source,
                    const struct request *request, bool open);
/* Accepts NULL. */
void waterfalls_free(struct waterfalls *all);
