#include "analysis/virtual_findings.h"

#include "analysis/behind_words.h"
#include "analysis/blame.h"
#include "analysis/pinning_words.h"

enum {
    PLACES_LISTED = 5,
    PLACES_IN_BRIEF = 3,
    MINOR_PART = 50,   /* under one part in so many gets no line of its own */
    NOTABLE_PART = 20, /* pinning is told from one part in so many of one carrier's time */
    NOTABLE_PERCENT = 20,
    NEARLY_ALL_PERCENT = 90,
    FEW_SAMPLES = 20,
};

static uint64_t busy_ns(const struct virtual_time *time)
{
    return end_of(time->waits.ns, time->queued_ns);
}

bool virtual_threads_lead(const struct analysis *a)
{
    return busy_ns(&a->virtual_threads) > a->threads.busy_ns;
}

static struct action action_at(const struct wording *w, const struct virtual_place *place)
{
    return action_in(w, place->cause, place->stack, w->analysis->threads.basis);
}

/* Adds " for 10.0.0.5:5432, in Shop.get:12", and whether it was pinned there. */
static void say_place(struct wording *w, const struct virtual_place *place)
{
    bool has_one_peer = percent_of(place->subject.ns, place->ns) >= NEARLY_ALL_PERCENT;
    say_object(w, action_at(w, place), has_one_peer ? place->subject : (struct subject_time){ 0 });
    if (place->stack && has_code_to_blame(place->cause))
        say(w, ", in %.300s", place_name(w, place->stack));
    (void)say_pinned_clause(w, place->cause, place->stack);
    say(w, ".");
    if (place->subject.name && !has_one_peer)
        say(w, " Of that, %s was for %.300s.", share_text(place->subject.ns, place->ns).text,
            profile_text(w->analysis->profile, place->subject.name));
    say_pinning_fix(w, place->cause, place->stack);
}

static void place_done(struct wording *w, const struct virtual_place *place, uint64_t whole_ns,
                       size_t rank)
{
    say_done(w, (struct finding){ .kind = FINDING_CAUSE,
                                  .brief = rank < PLACES_IN_BRIEF,
                                  .cause = place->cause,
                                  .ns = place->ns,
                                  .share = percent_of(place->ns, whole_ns) / 100,
                                  .stack = place->stack,
                                  .subject = place->subject.name });
}

static void say_wait(struct wording *w, const struct virtual_place *place, uint64_t whole_ns,
                     size_t rank)
{
    say(w, "Virtual threads %s %s (%s)", action_at(w, place).verb, AS_TIME(place->ns),
        share_text(place->ns, whole_ns).text);
    say_place(w, place);
    place_done(w, place, whole_ns, rank);
}

static void say_queued(struct wording *w, const struct virtual_time *time, size_t rank)
{
    const struct virtual_place *top = time->carriers.list.items;
    bool is_told = top && percent_of(top->ns, time->queued_ns) >= NOTABLE_PERCENT;
    say(w, "Virtual threads waited %s (%s) for a carrier thread.", AS_TIME(time->queued_ns),
        share_text(time->queued_ns, busy_ns(time)).text);
    if (is_told) {
        say(w, " For %s of that, the thread on a carrier %s",
            share_text(top->ns, time->queued_ns).text, action_at(w, top).verb);
        say_place(w, top);
    }
    struct virtual_place queue = { .ns = time->queued_ns,
                                   .cause = CAUSE_QUEUE,
                                   .stack = is_told ? top->stack : 0 };
    place_done(w, &queue, busy_ns(time), rank);
}

/* The wait for a carrier takes its place among the others. */
static void say_waits(struct wording *w, const struct virtual_time *time)
{
    uint64_t whole_ns = busy_ns(time);
    uint64_t rest_ns = whole_ns;
    uint64_t queued_ns = time->queued_ns;
    size_t next = 0;
    for (size_t rank = 0; rank < PLACES_LISTED; rank++) {
        uint64_t place_ns = next < time->waits.list.count ? time->waits.list.items[next].ns : 0;
        uint64_t ns = max_u64(place_ns, queued_ns);
        if (ns <= whole_ns / MINOR_PART)
            break;
        rest_ns -= min_u64(rest_ns, ns);
        if (queued_ns > place_ns) {
            say_queued(w, time, rank);
            queued_ns = 0;
        } else {
            say_wait(w, &time->waits.list.items[next++], whole_ns, rank);
        }
    }
    if (rest_ns > whole_ns / MINOR_PART) {
        say(w, "The other %s is spread thinly; --json has more.", AS_TIME(rest_ns));
        say_done(w, (struct finding){ .kind = FINDING_DETAIL });
    }
}

static void say_unmounted(struct wording *w, const struct virtual_time *time)
{
    if (!busy_ns(time)) {
        say(w, "Virtual threads without a carrier were all idle, for %s in all.",
            AS_TIME(time->idle_ns));
        note_done(w, false);
        return;
    }
    say(w, "Virtual threads spent %s without a carrier, by estimate", AS_TIME(busy_ns(time)));
    if (time->idle_ns)
        say(w, ", not counting %s that they were idle", AS_TIME(time->idle_ns));
    say(w, "%s", time->samples < FEW_SAMPLES ? "." : ":");
    say_done(w,
             (struct finding){ .kind = FINDING_HEADLINE, .brief = time->samples >= FEW_SAMPLES });
    if (time->samples >= FEW_SAMPLES) {
        say_waits(w, time);
        return;
    }
    say(w, "That is from %s sample%s, too few to say where; record for longer.",
        AS_COUNT(time->samples), plural(time->samples));
    note_done(w, false);
}

static void say_pinned(struct wording *w, const struct virtual_places *pinned)
{
    say(w,
        "Pinned virtual threads kept their carriers from other work for %s:", AS_TIME(pinned->ns));
    say_done(w, (struct finding){ .kind = FINDING_HEADLINE, .brief = true });
    for (size_t i = 0; i < min_u64(pinned->list.count, PLACES_LISTED); i++)
        if (i == 0 || pinned->list.items[i].ns > pinned->ns / NOTABLE_PART)
            say_wait(w, &pinned->list.items[i], pinned->ns, i);
}

void say_virtual_threads(struct wording *w)
{
    const struct virtual_time *time = &w->analysis->virtual_threads;
    if (time->was_sampled)
        say_unmounted(w, time);
    if (time->pinned.ns > w->analysis->pauses.recorded_ns / NOTABLE_PART)
        say_pinned(w, &time->pinned);
}
