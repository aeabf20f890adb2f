#include "analysis/gc_findings.h"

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

void say_pauses(struct wording *w)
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
