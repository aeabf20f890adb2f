/* Building findings a phrase at a time, and the phrases that several topics share. */
#pragma once

#include "analysis/analysis.h"
#include "common/text/text.h"
#include "profile/amount.h"

/* Each is good until the end of the statement that holds it. */
#define AS_TIME(ns) (amount((ns), UNIT_NS).text)
#define AS_COUNT(count) (amount((count), UNIT_EVENTS).text)

struct wording {
    const struct analysis *analysis;
    struct findings *findings;
    bool failed;       /* memory was short */
    bool brief;        /* the topic belongs in the brief form */
    int span_method;   /* of the topic */
    uint64_t pause_ns; /* the part of the topic's GC time that is known to be the collector's */
    bool blames_gc;    /* some topic has found that pauses matter */
    struct text text;
};

/* Adds to the finding under way. */
PRINTF_LIKE(2, 3) void say(struct wording *w, const char *format, ...);
/* Ends it. It is brief only if both `finding` and the topic are. */
void say_done(struct wording *w, struct finding finding);

/* "s", unless there is one. */
const char *plural(uint64_t count);
/* "46%", "0.4%" or "under 0.1%". */
struct amount share_text(uint64_t part, uint64_t whole);
/* The name of the innermost frame of a stack. */
const char *leaf_name(const struct wording *w, stack_id stack);
/* The name of the method that is to blame for a stack. */
const char *site_name(const struct wording *w, stack_id stack);

/* A finding for each cause that matters, most first, and one for the rest together. */
void say_causes(struct wording *w, const struct blame causes[CAUSE_COUNT], uint64_t total_ns,
                enum basis basis);
/* `noun` is "call" or "request". */
void say_verdict(struct wording *w, const struct gc_overlap *gc, uint64_t p99_ns, const char *noun);
