#include "analysis/cpu_words.h"

#include <math.h>
#include <string.h>

#define FULLY_BUSY 0.8

enum {
    MINOR_PART = 20, /* one part in so many */
    NOTABLE_PART = 5,
    NEARLY_ALL_PERCENT = 90,
    FEW_SAMPLES = 5,
};

static const char USED_CPU[] = "Used the CPU";

static struct amount percent_text(double share)
{
    return share_text((uint64_t)llround(share * 1e4), 10000);
}

static void say_user(struct wording *w, const struct cpu_user *user, uint64_t total_ns,
                     const char *of_what)
{
    const struct profile *p = w->analysis->profile;
    const struct thread *thread = thread_at(p, user->thread);
    if (user->thread_count > 1)
        say(w, "%u threads such as \"%.100s\"", user->thread_count, profile_text(p, thread->name));
    else if (thread->name)
        say(w, "Thread \"%.100s\"", profile_text(p, thread->name));
    else
        say(w, "Thread %u", thread->tid);
    say(w, " used %s%s", share_text(user->ns, total_ns).text, of_what);
    if (user->stack && percent_of(user->stack_ns, user->ns) >= NEARLY_ALL_PERCENT)
        say(w, ", in %.300s", place_name(w, user->stack));
    else if (user->stack && user->stack_ns > user->ns / NOTABLE_PART)
        say(w, ", %s of that in %.300s", share_text(user->stack_ns, user->ns).text,
            place_name(w, user->stack));
    say(w, ".");
}

static bool has_enough_samples(const struct wording *w, const struct cpu_users *users)
{
    const struct track *track = profile_find_track(w->analysis->profile, EVENT_CPU);
    track = track ? track : profile_find_track(w->analysis->profile, EVENT_WALL);
    return users->count && track && users->total_ns / FEW_SAMPLES >= track->interval;
}

static const struct cpu_user *say_users(struct wording *w, const struct cpu_users *users)
{
    if (!has_enough_samples(w, users)) {
        say(w, " There are too few CPU samples to say which threads used it.");
        return NULL;
    }
    for (size_t i = 0; i < users->count; i++) {
        if (i && users->items[i].ns < users->total_ns / NOTABLE_PART)
            break;
        say(w, " ");
        say_user(w, &users->items[i], users->total_ns, i ? "" : " of the JVM's CPU time then");
    }
    return &users->items[0];
}

static bool others_used_quota(const struct throttling *t)
{
    return t->jvm_share < 0.5;
}

static void say_quota(struct wording *w, uint32_t jvm)
{
    const struct analysis *a = w->analysis;
    const struct throttling *t = &a->cpu.items[jvm].throttling;
    say(w, "The quota of %.3g CPU%s (%s in every %s)", quota_cpus(&t->quota),
        t->quota.ns == t->quota.period_ns ? "" : "s", AS_TIME(t->quota.ns),
        AS_TIME(t->quota.period_ns));
    if (t->quota.cgroup)
        say(w, " of cgroup %.200s", profile_text(a->profile, t->quota.cgroup));
    say(w, " ran out %s time%s, and throttled ", AS_COUNT(t->periods), plural(t->periods));
    if (a->cpu.count > 1)
        say(w, "pid %u", a->profile->jvms.items[jvm].pid);
    else
        say(w, "the JVM");
    say(w, " for %s of the recording.",
        share_text(t->ns, a->jvm_pauses.indexes[jvm].recorded_ns).text);
    if (others_used_quota(t))
        say(w, " Other processes in that cgroup used it up: the JVM had only %s of it.",
            percent_text(t->jvm_share).text);
}

static const struct cpu_user *say_throttling(struct wording *w, uint32_t jvm)
{
    const struct throttling *t = &w->analysis->cpu.items[jvm].throttling;
    say(w, " ");
    say_quota(w, jvm);
    return others_used_quota(t) ? NULL : say_users(w, &t->users);
}

static const struct cpu_user *say_crowding(struct wording *w, const struct cpu_supply *supply)
{
    const struct cpu_shares *s = &supply->crowding.shares;
    if (supply->cpus == 1)
        say(w, " The JVM's one CPU was");
    else
        say(w, " The JVM's %u CPUs were", supply->cpus);
    if (s->busy < FULLY_BUSY) {
        say(w, " only %s busy around then, so the waits came from bursts or from uneven load.",
            percent_text(s->busy).text);
        return NULL;
    }
    bool is_own = s->jvm >= others_share(s) && s->jvm >= s->stolen;
    say(w, " %s busy then, mostly with ", percent_text(s->busy).text);
    if (is_own)
        say(w, "its own threads (%s; other processes had %s)", percent_text(s->jvm).text,
            percent_text(others_share(s)).text);
    else if (others_share(s) >= s->stolen)
        say(w, "other processes (%s; the JVM had %s)", percent_text(others_share(s)).text,
            percent_text(s->jvm).text);
    else
        say(w, "other virtual machines (the hypervisor took %s; the JVM had %s)",
            percent_text(s->stolen).text, percent_text(s->jvm).text);
    say(w, ".");
    return is_own ? say_users(w, &supply->crowding.users) : NULL;
}

static bool topic_has_said(const struct wording *w, const char *words)
{
    const struct finding *list = w->findings->list.items;
    for (size_t i = w->findings->list.count; i-- > 0 && list[i].kind != FINDING_HEADLINE;)
        if (strstr(list[i].text, words))
            return true;
    return false;
}

/* Wall samples cannot tell running from waiting to run, but the JVM's CPU clock can. */
static const struct cpu_user *say_if_crowded(struct wording *w, const struct cpu_supply *supply)
{
    static const char LEAD[] = "Threads that were ready to run had a CPU for only";
    const struct crowding *c = &supply->crowding;
    if (c->shares.busy < FULLY_BUSY || c->ns <= c->runnable_ns / 3 || topic_has_said(w, LEAD))
        return NULL;
    say(w, " %s %s of the time.", LEAD, share_text(c->runnable_ns - c->ns, c->runnable_ns).text);
    return say_crowding(w, supply);
}

static uint32_t shortest_of_cpu(const struct cpu_supplies *cpu, bool by_throttling)
{
    uint32_t worst = 0;
    for (uint32_t jvm = 1; jvm < cpu->count; jvm++) {
        const struct cpu_supply *a = &cpu->items[jvm], *b = &cpu->items[worst];
        if (by_throttling ? a->throttling.ns > b->throttling.ns : a->crowding.ns > b->crowding.ns)
            worst = jvm;
    }
    return worst;
}

static void say_throttled_pauses(struct wording *w, uint32_t jvm)
{
    uint64_t ns = w->analysis->cpu.items[jvm].throttling.pause_ns;
    uint64_t all_ns = w->analysis->jvm_pauses.indexes[jvm].total_ns;
    if (ns > all_ns / NOTABLE_PART)
        say(w, " The JVM was throttled by its CPU quota for %s of the pauses' time.",
            share_text(min_u64(ns, all_ns), all_ns).text);
}

static struct finding with_user(struct finding finding, const struct cpu_user *user)
{
    if (user) {
        finding.thread = user->thread;
        finding.waker_stack = user->stack;
        finding.waker_title = USED_CPU;
    }
    return finding;
}

struct finding say_cpu_supply(struct wording *w, struct finding finding, uint64_t throttled_ns,
                              uint32_t jvm)
{
    const struct cpu_supplies *cpu = &w->analysis->cpu;
    enum cause cause = finding.cause;
    uint32_t throttled = jvm == ANY_JVM ? shortest_of_cpu(cpu, true) : jvm;
    if (cause == CAUSE_GC)
        say_throttled_pauses(w, throttled);
    bool is_partly_throttled = throttled_ns > finding.ns / MINOR_PART;
    if (is_partly_throttled)
        say(w, " Of this, %s was throttling.", share_text(throttled_ns, finding.ns).text);
    if ((is_partly_throttled || cause == CAUSE_THROTTLED) &&
        cpu->items[throttled].throttling.periods)
        finding = with_user(finding, say_throttling(w, throttled));
    if (throttled_ns > finding.ns / 2)
        return finding;

    const struct cpu_supply *crowded =
        &cpu->items[jvm == ANY_JVM ? shortest_of_cpu(cpu, false) : jvm];
    if (cause == CAUSE_RUNQUEUE && crowded->crowding.ns)
        return with_user(finding, say_crowding(w, crowded));
    if (cause == CAUSE_CPU && w->analysis->threads.basis == BASIS_WALL)
        return with_user(finding, say_if_crowded(w, crowded));
    if (cause == CAUSE_RUNQUEUE && !crowded->cpus)
        say(w, " The machine was busy, or the container had used up its quota.");
    return finding;
}

static bool told_in_brief(const struct wording *w, const struct throttling *t)
{
    for (size_t i = 0; i < w->findings->list.count; i++) {
        const struct finding *f = &w->findings->list.items[i];
        if (f->brief && (f->cause == CAUSE_THROTTLED ||
                         (f->waker_title == USED_CPU && f->thread == t->users.items[0].thread)))
            return true;
    }
    return false;
}

void say_quotas(struct wording *w)
{
    const struct analysis *a = w->analysis;
    for (uint32_t jvm = 0; jvm < a->cpu.count; jvm++) {
        const struct throttling *t = &a->cpu.items[jvm].throttling;
        if (!t->periods)
            continue;
        bool brief =
            t->ns > a->jvm_pauses.indexes[jvm].recorded_ns / MINOR_PART && !told_in_brief(w, t);
        say_quota(w, jvm);
        say_done(w, (struct finding){
                        .kind = FINDING_HEADLINE, .brief = brief, .cause = CAUSE_RUNQUEUE });
        bool names_users = !others_used_quota(t) && has_enough_samples(w, &t->users);
        for (size_t i = 0; names_users && i < t->users.count; i++) {
            const struct cpu_user *user = &t->users.items[i];
            if (user->ns < t->users.total_ns / MINOR_PART)
                break;
            say_user(w, user, t->users.total_ns, " of the JVM's CPU time in those periods");
            say_done(w, (struct finding){ .kind = FINDING_DETAIL,
                                          .brief = brief && i == 0,
                                          .stack = user->stack,
                                          .thread = user->thread });
        }
    }
}
