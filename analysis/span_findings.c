#include "analysis/span_findings.h"

enum {
    METHODS_EXPLAINED = 5,
    METHODS_IN_BRIEF = 2,
    FEW_CALLS = 100,
    NOTABLE_PART = 20, /* one part in so many */
};

static void say_tail_limits(struct wording *w, const struct span_summary *s)
{
    const struct analysis *a = w->analysis;
    if (s->count < FEW_CALLS) {
        say(w, "With fewer than %d calls, p99 is just the slowest call.", FEW_CALLS);
        note_done(w, false);
    }
    if (s->tail_kept < s->gc.slow) {
        say(w, "These figures are scaled up from %s of the slow calls.", AS_COUNT(s->tail_kept));
        note_done(w, false);
    }
    if (s->tail[CAUSE_UNKNOWN].ns > s->gc.slow_ns / NOTABLE_PART && !a->spans.unsplit)
        say_unknown_remedy(w, a->spans.basis, "call");
}

static void say_method(struct wording *w, const struct span_summary *s)
{
    const struct analysis *a = w->analysis;
    say(w, "%.300s: %s call%s, p50 %s, p99 %s, slowest %s.", profile_text(a->profile, s->name),
        AS_COUNT(s->count), plural(s->count), AS_TIME(s->p50_ns), AS_TIME(s->p99_ns),
        AS_TIME(s->max_ns));
    if (s->gc.slow)
        say(w, " The %s call%s at or above p99 took %s%s:", AS_COUNT(s->gc.slow),
            plural(s->gc.slow), AS_TIME(s->gc.slow_ns),
            a->spans.basis == BASIS_WALL ? ", by estimate" : "");
    else
        say(w, " None of the slow calls was kept, so their causes are unknown.");
    say_done(w, (struct finding){ .kind = FINDING_HEADLINE, .brief = true });
    if (!s->gc.slow)
        return;
    w->pause_ns = s->gc.overlap_ns;
    say_causes(w, s->tail, s->gc.slow_ns, a->spans.basis);
    if (w->told_served)
        say(w, "Within these calls, ");
    say_verdict(w, &s->gc, s->p99_ns, "call");
    say_tail_limits(w, s);
}

/* The method with the most time in its tail, of those called and not among the first `done`. */
static int next_method(const struct span_report *spans, const int *explained, size_t done)
{
    int best = -1;
    for (int i = 0; i < (int)spans->method_count; i++) {
        bool skip = !spans->methods[i].count;
        for (size_t j = 0; j < done; j++)
            skip |= explained[j] == i;
        if (!skip && (best < 0 || spans->methods[i].gc.slow_ns > spans->methods[best].gc.slow_ns))
            best = i;
    }
    return best;
}

static void say_span_limits(struct wording *w, size_t unexplained)
{
    const struct analysis *a = w->analysis;
    if (w->told_served) {
        say(w,
            "A timed call is only a part of a request. Its figures leave out queues, work on other "
            "threads, and calls that have not returned.");
        note_done(w, true);
    }
    if (unexplained) {
        say(w, "%s more timed method%s had less time in slow calls; --json has them all.",
            AS_COUNT(unexplained), plural(unexplained));
        note_done(w, false);
    }
    if (a->profile->spans->lost) {
        say(w,
            "Calls that count in the percentiles, but were dropped before their causes could be "
            "told: %s. Time fewer methods.",
            AS_COUNT(a->profile->spans->lost));
        note_done(w, true);
    }
    if (a->spans.unsplit) {
        say(w, "Calls left unknown because timed calls nest too deeply: %s. Time fewer methods.",
            AS_COUNT(a->spans.unsplit));
        note_done(w, true);
    }
    if (a->spans.basis == BASIS_WALL) {
        say(w, "GC pauses are measured, and the other causes estimated from wall samples. As root, "
               "-e all measures each wait.");
        note_done(w, false);
    }
}

bool say_spans(struct wording *w)
{
    const struct span_report *spans = &w->analysis->spans;
    int explained[METHODS_EXPLAINED];
    size_t done = 0;
    for (; done < METHODS_EXPLAINED; done++) {
        w->span_method = explained[done] = next_method(spans, explained, done);
        if (w->span_method < 0)
            break;
        w->brief = done < METHODS_IN_BRIEF;
        say_method(w, &spans->methods[w->span_method]);
    }
    w->span_method = -1;
    w->brief = true;
    size_t called = 0;
    for (size_t i = 0; i < spans->method_count; i++)
        called += spans->methods[i].count != 0;
    if (done)
        say_span_limits(w, called - done);
    return done > 0;
}
