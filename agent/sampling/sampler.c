/* The sampler's thread: wall-clock samples, and the chores that come round with time. */
#include "agent/agent.h"
#include "agent/probes/probe.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>

#define CHORE_PERIOD_NS (50 * NS_PER_MS)
/* A thread outside Java has no CPU timer until it is found. */
#define TIMER_CHORE_PERIOD_NS (20 * NS_PER_MS)
#define TOTALS_PERIOD_NS (75 * NS_PER_MS)
/* A pause holds up the start, so a recording tends to begin just before the JVM has timed one. */
#define FIRST_TOTALS_NS (10 * NS_PER_MS)
/* Reading the process's CPU clock takes time for each thread, so with many it is read less often.
 */
#define TOTALS_PERIOD_PER_THREAD_NS NS_PER_MS

static void send_totals(struct recording *r)
{
    struct stream_totals totals = {
        .time = monotonic_ns(),
        .process_cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - r->cpu_at_start,
        .ticks_dropped_full = r->ticks_dropped_full,
        .ticks_dropped_busy = r->ticks_dropped_busy,
        .last_drop = r->last_drop,
        .wall_dropped = r->wall_dropped,
        .records_dropped = r->records_dropped,
    };
    struct safepoint_totals now;
    if (perf_data_safepoints(&agent.perf_data, &now)) {
        /* One is counted as it begins and timed as it ends, so this time is of an earlier one. */
        if (now.count == r->safepoints_at_start.count)
            r->safepoints_at_start = now;
        totals.has_safepoints = true;
        totals.safepoints = now.count - r->safepoints_at_start.count;
        totals.safepoint_sync_ns = now.sync_ns - r->safepoints_at_start.sync_ns;
        totals.safepoint_ns = now.total_ns - r->safepoints_at_start.total_ns;
    }
    (void)ring_push(&r->ring, STREAM_TOTALS, &totals, sizeof totals, RING_RESERVE / 8);
}

static void flush_probes(const struct recording *r, bool sync)
{
    for (size_t i = 0; i < r->probes_started; i++) {
        if (agent_probes[i]->flush)
            agent_probes[i]->flush(sync);
    }
}

static void synchronize(struct recording *r)
{
    milestone_clear(SYNC_WANTED);
    send_totals(r);
    if (r->config->snapshots)
        wall_snapshot(r);
    flush_probes(r, true);
    if (!signals_are_ours((int)r->config->signal))
        agent_warn("something in the JVM has put its own handler on signal %u, so samples may be "
                   "missing; choose another signal with --signal",
                   r->config->signal);
    (void)ring_push(&r->ring, STREAM_SYNCED, NULL, 0, 0);
}

static void begin(struct recording *r)
{
    (void)prctl(PR_SET_NAME, AGENT_THREAD_NAME);
    own_thread_join_in(r);
    r->scan.tasks = opendir("/proc/self/task");
    if (!r->scan.tasks)
        agent_warn(
            "the JVM cannot read /proc/self/task, for want of a file descriptor or of /proc, "
            "so threads outside Java may be missing, and waits cannot be told from work");
    threads_refresh(r, monotonic_ns());

    (void)perf_data_safepoints(&agent.perf_data, &r->safepoints_at_start);
    r->cpu_at_start = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    r->start_time = monotonic_ns();
    (void)send_moment(r, STREAM_READY, 0, r->start_time);
    r->sampling = true;
    milestone_reach(RUNNING);
}

/* One sample at a random moment in each interval, so that none falls in step with the program. */
static uint64_t next_wall_sample(const struct recording *r, uint64_t interval_start)
{
    uint64_t interval = r->config->wall_interval_ns;
    return interval ? interval_start + hash_mix(hash_mix(0, interval_start), 1) % interval
                    : NO_DEADLINE;
}

/* Not on a futex: among thousands of parked threads, each use of one is slow, for them too. */
static uint32_t doze(const struct recording *r, uint64_t deadline)
{
    uint64_t now = monotonic_ns();
    struct timespec length = { 0, deadline > now ? (long)min_u64(deadline - now, CHORE_PERIOD_NS)
                                                 : 0 };
    eventfd_t rings;
    if (ppoll(&(struct pollfd){ r->sampler_bell, POLLIN, 0 }, 1, &length, NULL) > 0)
        (void)eventfd_read(r->sampler_bell, &rings);
    return milestone_wait(STOP_WANTED | SYNC_WANTED, 0);
}

void sampler_ask(struct recording *r, uint32_t milestones)
{
    milestone_reach(milestones);
    (void)eventfd_write(r->sampler_bell, 1);
}

void *sampler_run(void *recording)
{
    struct recording *r = recording;
    begin(r);

    uint64_t interval = r->config->wall_interval_ns;
    uint64_t wall_start = r->start_time; /* of the first interval that has no sample */
    uint64_t wall_due = interval ? wall_start : NO_DEADLINE;
    uint64_t chore_period = r->config->timer_interval_ns ? TIMER_CHORE_PERIOD_NS : CHORE_PERIOD_NS;
    uint64_t chores_due = r->start_time + FIRST_TOTALS_NS;
    uint64_t totals_due = chores_due;
    for (uint32_t wanted = 0; !(wanted & STOP_WANTED);) {
        uint64_t now = monotonic_ns();
        if (interval && now >= wall_due && r->sampling) {
            /* When the machine keeps us waiting, this sample stands for the intervals missed. */
            wall_sample(r, wall_start);
            wall_start = max_u64(wall_start + interval, now - (now - r->start_time) % interval);
            wall_due = next_wall_sample(r, wall_start);
        }
        if (now >= chores_due || (interval && now + chore_period / 2 >= chores_due)) {
            signals_keep_guard();
            threads_refresh(r, now);
            flush_probes(r, false);
            chores_due = now + chore_period;
        }
        if (now >= totals_due) {
            send_totals(r);
            totals_due =
                now + max_u64(TOTALS_PERIOD_NS, r->threads.count * TOTALS_PERIOD_PER_THREAD_NS);
        }
        if (wanted & SYNC_WANTED)
            synchronize(r);
        wanted = doze(r, r->sampling ? min_u64(wall_due, chores_due) : chores_due);
    }
    return NULL;
}
