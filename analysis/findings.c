/* The topics of an explanation, in the order in which they are read. */
#include "analysis/served_findings.h"

#include <stdlib.h>

enum {
    METHODS_EXPLAINED = 5,
    METHODS_IN_BRIEF = 2,
    REQUESTS_LISTED = 5,
    FEW_CALLS = 100,
    NOTABLE_PART = 20, /* one part in so many */
    IDLE_PART = 50,    /* a JVM that uses less than one part in so many of a CPU is idle */
    FEW_SAMPLES = 20,  /* too few to say which code ran */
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

/* False when no timed method was called. */
static bool say_spans(struct wording *w)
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

static void say_idle(struct wording *w, const struct thread_time *time)
{
    say(w, "Left out as idle, waiting for work:");
    for (size_t i = 0; i < time->idle.count; i++) {
        const struct idle_time *idle = &time->idle.items[i];
        say(w, "%s %s %s (%s thread%s)", i ? "," : "", idle->kind, AS_TIME(idle->ns),
            AS_COUNT(idle->threads), plural(idle->threads));
    }
    say(w, ".");
    note_done(w, false);
}

static void say_wait_event_limits(struct wording *w, bool has_cpu)
{
    const struct track *waits = profile_find_track(w->analysis->profile, EVENT_OFFCPU);
    say(w, "These shares are of the time that the file has events for. It may lack ");
    if (waits->interval)
        say(w, "any wait under %s", AS_TIME(waits->interval));
    else
        say(w, "short waits");
    say(w, ", and has no unfinished wait and no time spent %swaiting for a CPU.",
        has_cpu ? "" : "running or ");
    note_done(w, true);
}

static void say_thread_limits(struct wording *w)
{
    const struct analysis *a = w->analysis;
    bool has_cpu = profile_find_track(a->profile, EVENT_CPU);
    if (a->threads.basis == BASIS_CPU && a->threads.busy_ns) {
        say(w, "Waiting was not recorded%s; -e all shows it.",
            profile_find_track(a->profile, EVENT_LOCK) ? ", but for locks" : "");
        note_done(w, false);
    } else if (a->threads.basis == BASIS_WAIT_EVENTS) {
        say_wait_event_limits(w, has_cpu);
    } else if (a->threads.basis == BASIS_OFFCPU && !has_cpu) {
        say(w, "Running was not recorded; -e all shows it.");
        note_done(w, false);
    }
    if (a->spans.method_count) {
        say(w, "No timed method returned during the recording.");
        note_done(w, true);
    } else if (a->profile->end && !w->told_served) {
        say(w, "To learn why requests are slow, record with -e all --span auto.");
        note_done(w, false);
    }
}

/*
 * Where CPU time is all that was recorded, and there was hardly any, says so. Returns whether that
 * is all there is to say: a long recording of a quiet JVM still has enough samples to explain.
 */
static bool say_if_idle(struct wording *w)
{
    const struct analysis *a = w->analysis;
    const struct thread_time *time = &a->threads;
    const struct track *cpu = profile_find_track(a->profile, EVENT_CPU);
    if (time->basis != BASIS_CPU || !cpu || !cpu->accounting.known || view_is_filtered(a->view) ||
        time->busy_ns > time->causes[CAUSE_CPU].ns)
        return false;
    uint64_t used = cpu->accounting.process_cpu_ns ? cpu->accounting.process_cpu_ns : time->busy_ns;
    if (used >= a->pauses.recorded_ns / IDLE_PART)
        return false;
    say(w,
        "The JVM used almost no CPU: %s during %s, which includes everytick's own threads. To see "
        "where it waits, try -e wall.",
        AS_TIME(used), AS_TIME(a->pauses.recorded_ns));
    say_done(w, (struct finding){ .kind = FINDING_HEADLINE, .brief = true });
    return time->cpu_samples < FEW_SAMPLES && !a->spans.method_count;
}

static void say_threads(struct wording *w)
{
    const struct analysis *a = w->analysis;
    const struct thread_time *time = &a->threads;
    if (say_if_idle(w))
        return;
    if (time->busy_ns) {
        say(w, "%s thread%s spent %s%s", AS_COUNT(time->busy_threads), plural(time->busy_threads),
            AS_TIME(time->busy_ns), time->busy_threads > 1 ? " in all" : "");
        if (a->pauses.recorded_ns)
            say(w, " during %s", AS_TIME(a->pauses.recorded_ns));
        say(w, "%s:", time->idle_ns ? ", not counting idle time" : "");
    } else if (w->told_served) {
        return;
    } else if (time->idle_ns) {
        say(w, "Every thread was idle.");
    } else {
        say(w, "There is no time to explain: the profile has no cpu, wall or offcpu samples with "
               "their durations. 'everytick convert' shows what it has.");
    }
    /* After a recording of allocations alone, that goes without saying. */
    say_done(w,
             (struct finding){ .kind = FINDING_HEADLINE, .brief = time->busy_ns || time->idle_ns });
    w->pause_ns = time->collector_ns;
    say_causes(w, time->causes, time->busy_ns, time->basis);
    if (time->idle_ns)
        say_idle(w, time);
    say_thread_limits(w);
    w->blames_gc |= time->causes[CAUSE_GC].ns > time->busy_ns / NOTABLE_PART;
    for (size_t jvm = 0; jvm < a->jvm_pauses.count; jvm++) {
        const struct pause_index *pauses = &a->jvm_pauses.indexes[jvm];
        w->blames_gc |= pauses->total_ns > pauses->recorded_ns / NOTABLE_PART;
    }
}

static void say_request(struct wording *w, const struct logged_request *request)
{
    const struct analysis *a = w->analysis;
    const char *label = a->requests->labels.items[request->label];
    say(w, "%s at %.3f s: %s, of which %s%s in a pause.", *label ? label : "Request",
        (double)(request->time - a->profile->start) / NS_PER_S, AS_TIME(request->duration),
        a->requests->gc.times_are_coarse ? "at most " : "", AS_TIME(request->pause_ns));
    say_done(
        w, (struct finding){ .kind = FINDING_DETAIL, .cause = CAUSE_GC, .ns = request->pause_ns });
}

static void say_slowest_overlapping(struct wording *w, const struct request_log *log)
{
    const struct logged_request *top[REQUESTS_LISTED + 1];
    size_t count = 0;
    for (size_t i = 0; i < log->requests.count; i++) {
        const struct logged_request *request = &log->requests.items[i];
        if (!request->pause_ns || request->duration < log->p99_ns)
            continue;
        size_t at = count;
        for (; at > 0 && top[at - 1]->duration < request->duration; at--)
            top[at] = top[at - 1];
        top[at] = request;
        count += count < REQUESTS_LISTED;
    }
    for (size_t i = 0; i < count; i++)
        say_request(w, top[i]);
    if (log->gc.overlapping > count) {
        say(w, "And %s more; --json lists them.", AS_COUNT(log->gc.overlapping - count));
        say_done(w, (struct finding){ .kind = FINDING_DETAIL });
    }
}

static void say_requests(struct wording *w, const struct request_log *log)
{
    say(w, "The load generator (%s): %s request%s, p50 %s, p99 %s, slowest %s.", log->source,
        AS_COUNT(log->requests.count), plural(log->requests.count), AS_TIME(log->p50_ns),
        AS_TIME(log->p99_ns), AS_TIME(log->max_ns));
    say_done(w, (struct finding){ .kind = FINDING_HEADLINE, .brief = true });
    say_verdict(w, &log->gc, log->p99_ns, "request");
    say_slowest_overlapping(w, log);
    if (w->analysis->pauses.mixes_jvms) {
        say(w, "Several JVMs were recorded at once, and the load generator does not say which one "
               "served a request, so the pauses of all are counted. Explain one JVM's files at a "
               "time.");
        note_done(w, true);
    }
    for (size_t i = 0; i < log->notes.count; i++) {
        say(w, "%s", log->notes.items[i]);
        note_done(w, true);
    }
}

static void say_allocators(struct wording *w)
{
    const struct analysis *a = w->analysis;
    for (size_t i = 0; i < a->allocator_count; i++) {
        const struct allocator *top = &a->allocators[i];
        if (i && top->bytes < a->allocated_bytes / 100)
            break;
        say(w, "%.300s allocated %s (%s of all)", site_name(w, top->stack),
            amount(top->bytes, UNIT_BYTES).text, share_text(top->bytes, a->allocated_bytes).text);
        if (stack_leaf(a->profile, top->stack)->type == FRAME_CLASS)
            say(w, ", such as %.300s", leaf_name(w, top->stack));
        say(w, ".");
        say_done(w, (struct finding){ .kind = FINDING_DETAIL,
                                      .brief = i == 0,
                                      .cause = CAUSE_GC,
                                      .stack = top->stack });
    }
    if (!profile_find_track(a->profile, EVENT_ALLOC)) {
        say(w, "To see what allocates, record with -e all or -e alloc, on JDK 11 or later.");
        note_done(w, false);
    }
}

static void say_jvm_pauses(struct wording *w, size_t jvm)
{
    const struct profile *p = w->analysis->profile;
    const struct pause_index *pauses = &w->analysis->jvm_pauses.indexes[jvm];
    say(w, "GC");
    if (p->jvms.count > 1)
        say(w, " in pid %u", p->jvms.items[jvm].pid);
    else if (p->collector)
        say(w, " (%.100s)", profile_text(p, p->collector));
    say(w, ": %s pause%s, %s in all (%s of the recording), the longest %s.",
        AS_COUNT(pauses->covered_count), plural(pauses->covered_count), AS_TIME(pauses->total_ns),
        share_text(pauses->total_ns, pauses->recorded_ns).text, AS_TIME(pauses->longest_ns));
    say_done(w, (struct finding){ .kind = FINDING_HEADLINE, .brief = true });
}

static void say_pauses(struct wording *w)
{
    const struct analysis *a = w->analysis;
    w->brief = w->blames_gc;
    for (size_t jvm = 0; jvm < a->jvm_pauses.count; jvm++)
        if (a->jvm_pauses.indexes[jvm].covered_count)
            say_jvm_pauses(w, jvm);
    if (!w->blames_gc || !a->pauses.covered_count)
        return;
    if (a->jvm_pauses.count > 1 && a->allocator_count) {
        say(w, "Allocation, in all the JVMs together:");
        say_done(w, (struct finding){ .kind = FINDING_HEADLINE, .brief = true });
    }
    say_allocators(w);
}

bool findings_build(struct findings *findings, const struct analysis *a)
{
    struct wording w = { .analysis = a, .findings = findings, .brief = true, .span_method = -1 };
    bool was_short = a->profile->out_of_memory;
    w.told_served = say_served(&w);
    if (!say_spans(&w)) {
        w.brief = !w.told_served;
        say_threads(&w);
        w.brief = true;
    }
    if (a->requests)
        say_requests(&w, a->requests);
    say_pauses(&w);
    return !w.failed && a->profile->out_of_memory == was_short;
}

void findings_release(struct findings *findings)
{
    for (size_t i = 0; i < findings->list.count; i++)
        free(findings->list.items[i].text);
    free(findings->list.items);
    *findings = (struct findings){ 0 };
}

const char *finding_kind_key(enum finding_kind kind)
{
    static const char *const kinds[] = {
        [FINDING_HEADLINE] = "headline", [FINDING_CAUSE] = "cause", [FINDING_VERDICT] = "verdict",
        [FINDING_DETAIL] = "detail",     [FINDING_NOTE] = "note",
    };
    return kinds[kind];
}
