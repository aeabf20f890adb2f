#include "recorder/session/session.h"

#include "recorder/session/kernel.h"
#include "recorder/session/libraries.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The agent needs the JVM for these, which may be in a long collection or have many classes. */
#define START_PATIENCE_NS (20 * NS_PER_S)
/* With --walker asgct it first makes an id for every method, which on JDK 8 can take minutes. */
#define METHOD_IDS_PATIENCE_NS (300 * NS_PER_S)
#define STOP_PATIENCE_NS (10 * NS_PER_S)
/* For these it does not. */
#define SYNC_PATIENCE_NS (3 * NS_PER_S)
#define BACKLOG_PATIENCE_NS (20 * NS_PER_S)
#define ANSWER_PATIENCE_NS (10 * NS_PER_MS)
/* For the few megabytes of one read, with any symbols that they make us load. */
#define MAX_READING_CPU_NS (20 * NS_PER_S)

enum {
    HURRIED_MS = 2,
    /* Far above what any JVM has been seen to need, so that a false one cannot fill the host. */
    MAX_STACKS = 50000000,
    MAX_FRAMES = 2000000,
    MAX_THREADS = 20000000
};

struct session {
    const struct process *jvm;
    struct profile *profile;
    struct plan plan;
    struct stream_start *config;
    size_t config_size;
    struct stream_hello hello;

    struct libraries *libraries;
    struct kernel *kernel;
    struct join *join;

    bool greeted, ready, synced, exiting, done, stopped;
    struct error failure; /* the agent's, or the stream's */
    uint64_t began, last_heard;
    struct agent_link link;
};

int session_check(const struct options *options, struct error *err)
{
    struct plan plan;
    return plan_make(options, NULL, &plan, err);
}

static bool failed(const struct session *s)
{
    return s->failure.message[0] != '\0';
}

static bool is_over(const struct session *s)
{
    return s->done || failed(s) || s->link.closed;
}

static enum session_state state_of(const struct session *s)
{
    if (failed(s) || (is_over(s) && !s->exiting && !(s->stopped && s->done)))
        return SESSION_BROKEN;
    return s->exiting ? SESSION_JVM_EXITED : SESSION_RECORDING;
}

static bool take_hello(struct session *s, const struct link_record *record)
{
    const struct stream_hello *hello = record->body;
    if (s->greeted || record->size < 2 * sizeof(uint32_t) || hello->magic != STREAM_MAGIC)
        return false;
    if (hello->version != STREAM_VERSION) {
        (void)error_say(&s->failure, 0,
                        "process %d has loaded the agent of another everytick, which cannot be "
                        "unloaded; use that everytick, or restart the JVM",
                        s->jvm->pid);
        return true;
    }
    if ((s->greeted = record->size == sizeof *hello))
        s->hello = *hello;
    return s->greeted;
}

/* The JVM's words reach a terminal, so only printable ones are kept. */
static void take_failure(struct session *s, const struct link_record *record)
{
    (void)error_say(&s->failure, 0, "cannot record process %d: %.*s", s->jvm->pid,
                    (int)min_u64(record->size, sizeof s->failure), (const char *)record->body);
    for (char *c = s->failure.message; *c; c++) {
        if (*c < ' ' || *c > '~')
            *c = '?';
    }
}

static bool take_record(struct session *s, const struct link_record *record)
{
    switch (record->type) {
    case STREAM_HELLO:
        return take_hello(s, record);
    case STREAM_FAILED:
        take_failure(s, record);
        return true;
    case STREAM_SYNCED:
        return s->synced = true;
    case STREAM_EXITING:
        return s->exiting = true;
    case STREAM_DONE:
        return s->done = true;
    default:
        s->ready |= record->type == STREAM_READY;
        /* A probe's last words can be meant for the recording before this one. */
        return !s->join || join_take_record(s->join, record->type, record->body, record->size);
    }
}

static void check_limits(struct session *s, uint64_t cpu_at_start)
{
    const struct profile *p = s->profile;
    if (p->stacks.count > MAX_STACKS || p->frames.count > MAX_FRAMES ||
        p->threads.count > MAX_THREADS)
        (void)error_say(
            &s->failure, 0,
            "process %d has had too many distinct stacks or threads for one file; use --loop",
            s->jvm->pid);
    else if (cpu_at_start && clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_at_start > MAX_READING_CPU_NS)
        (void)error_say(&s->failure, 0, "process %d sent records that take too long to read",
                        s->jvm->pid);
}

/* Stacks are read before the kernel's records and used after, so none comes before its record. */
static void pump(struct session *s, int timeout_ms)
{
    enum {
        MAX_ROUNDS = 8
    };
    uint64_t began = monotonic_ns();
    uint64_t slow_since = 0; /* on our CPU clock, which costs too much to read always */
    bool more = true;
    for (int round = 0; more && round < MAX_ROUNDS && !failed(s); round++) {
        more = agent_link_fill(&s->link, round == 0 ? timeout_ms : 0);
        if (s->join && s->ready)
            kernel_drain(s->kernel, s->join);
        struct link_record record;
        for (int rc; !failed(s) && (rc = agent_link_next(&s->link, &record)) != 0;) {
            s->last_heard = monotonic_ns();
            if (!slow_since && s->last_heard - began > NS_PER_S)
                slow_since = clock_ns(CLOCK_THREAD_CPUTIME_ID);
            check_limits(s, slow_since);
            if (rc < 0 || !take_record(s, &record))
                (void)error_say(&s->failure, 0, "process %d sent a malformed record", s->jvm->pid);
        }
    }
}

static bool await(struct session *s, const bool *flag, uint64_t patience)
{
    uint64_t deadline = monotonic_ns() + patience;
    uint64_t latest = deadline + BACKLOG_PATIENCE_NS;
    /* Beyond the usual patience, only a JVM that is getting somewhere is waited for. */
    uint64_t progress_due = monotonic_ns() + START_PATIENCE_NS;
    clockid_t jvm_clock = CLOCK_MONOTONIC;
    (void)clock_getcpuclockid(s->jvm->pid, &jvm_clock);
    for (uint64_t used = 0; !*flag && !is_over(s) && monotonic_ns() < deadline;) {
        pump(s, kernel_patience_ms(s->kernel));
        /* On an overloaded machine, the answer can be behind seconds' worth of other records. */
        deadline = max_u64(deadline, min_u64(s->last_heard + patience, latest));
        if (monotonic_ns() < progress_due)
            continue;
        if (clock_ns(jvm_clock) == used)
            break;
        used = clock_ns(jvm_clock);
        progress_due += NS_PER_S;
    }
    return *flag && !failed(s);
}

/* A full collection has no bound, so this waits for as long as the JVM keeps a CPU at work. */
static bool await_census(struct session *s, const bool *flag)
{
    clockid_t jvm_clock;
    if (clock_getcpuclockid(s->jvm->pid, &jvm_clock) != 0)
        return false;
    for (bool working = true; working && !*flag && !is_over(s);) {
        uint64_t used = clock_ns(jvm_clock);
        uint64_t deadline = monotonic_ns() + STOP_PATIENCE_NS;
        while (!*flag && !is_over(s) && monotonic_ns() < deadline)
            pump(s, kernel_patience_ms(s->kernel));
        working = clock_ns(jvm_clock) > used + STOP_PATIENCE_NS / 50;
    }
    return *flag && !failed(s);
}

static int make_config(struct session *s, const struct options *options, struct error *err)
{
    const struct plan *plan = &s->plan;
    s->config_size = sizeof *s->config;
    for (size_t i = 0; i < options->spans.count; i++)
        s->config_size += strlen(options->spans.items[i]) + 1;
    if (s->config_size > STREAM_MAX_RECORD || !(s->config = calloc(1, s->config_size)))
        return error_set(err, -ENOMEM, "cannot pass the options to the agent");

    *s->config = (struct stream_start){ .wall_interval_ns = plan->wall_ns,
                                        .alloc_interval_bytes = plan->alloc_bytes,
                                        .lock_interval_ns = plan->lock_ns,
                                        .signal = options->signal,
                                        .walker = options->walker,
                                        .depth = options->depth,
                                        .span_count = options->spans.count,
                                        .live = options->live,
                                        .snapshots = plan->offcpu_ns != 0,
                                        .alloc_optional = plan->alloc_optional,
                                        .lock_optional = plan->lock_optional };
    for (size_t i = 0; i < plan->source_count; i++) {
        if (plan->sources[i].engine == ENGINE_TIMER)
            s->config->timer_interval_ns = plan->sources[i].event.period;
    }
    char *text = s->config->spans;
    for (size_t i = 0; i < options->spans.count; i++)
        text = stpcpy(text, options->spans.items[i]) + 1;
    return 0;
}

/* BPF can pass its check and still be refused; then what did not insist on it goes without. */
static int open_kernel(struct session *s, const struct options *options, struct error *err)
{
    int rc = plan_make(options, NULL, &s->plan, err);
    if (rc < 0)
        return rc;
    if ((rc = kernel_new(&s->plan, s->jvm, options->signal, &s->kernel, err)) == 0 ||
        !plan_uses_bpf(&s->plan))
        return rc;
    struct error refusal = *err;
    rc = plan_make(options, &refusal, &s->plan, err);
    return rc < 0 ? rc : kernel_new(&s->plan, s->jvm, options->signal, &s->kernel, err);
}

static bool has_kernel_frames(const struct plan *plan)
{
    bool frames = plan->offcpu_ns != 0;
    for (size_t i = 0; i < plan->source_count; i++)
        frames |= plan->sources[i].engine != ENGINE_TIMER && !plan->sources[i].event.user_only;
    return frames;
}

static int explain_silence(const struct session *s, struct error *err)
{
    if (failed(s))
        return error_say(err, -EIO, "%s", s->failure.message);
    if (is_over(s) || s->exiting)
        return error_say(err, -ESRCH, "process %d ended before the recording began", s->jvm->pid);
    return error_say(err, -ETIMEDOUT,
                     "the agent in process %d does not answer; the JVM may be frozen, "
                     "or stuck in a collection",
                     s->jvm->pid);
}

static int start(struct session *s, const struct options *options, struct error *err)
{
    int rc = open_kernel(s, options, err);
    if (rc < 0 || (rc = make_config(s, options, err)) < 0 ||
        (rc = libraries_new(s->jvm, &s->link, &s->libraries, err)) < 0)
        return rc;
    if (!await(s, &s->greeted, START_PATIENCE_NS))
        return explain_silence(s, err);
    (void)libraries_update(s->libraries);

    struct join_setup setup = { &s->plan,
                                s->config,
                                &s->hello,
                                libraries_names(s->libraries),
                                s->jvm->clock_offset_ns,
                                kernel_note_place,
                                s->kernel };
    if (!(s->join = join_new(&setup, s->profile)))
        return error_set(err, -ENOMEM, "cannot start a recording");
    (void)agent_link_send(&s->link, STREAM_START, s->config, s->config_size, -1);
    if (has_kernel_frames(&s->plan))
        libraries_expect_kernel(s->libraries);
    bool slow_ids = options->walker == WALKER_ASGCT && s->hello.java_version == 8;
    if (!await(s, &s->ready, slow_ids ? METHOD_IDS_PATIENCE_NS : START_PATIENCE_NS))
        return explain_silence(s, err);
    if ((rc = kernel_start(s->kernel, join_start_time(s->join), err)) < 0)
        return rc;
    s->began = monotonic_ns();
    /* If the JVM is killed, threads that never woke still have their stacks. */
    if (s->config->snapshots && agent_link_send(&s->link, STREAM_FLUSH, NULL, 0, -1))
        (void)await(s, &s->synced, SYNC_PATIENCE_NS);
    return 0;
}

int session_start(const struct options *options, const struct process *jvm, int agent_fd,
                  struct profile *profile, struct session **out, struct error *err)
{
    struct session *s = calloc(1, sizeof *s);
    if (!s) {
        close(agent_fd);
        return error_set(err, -ENOMEM, "cannot start a recording");
    }
    s->jvm = jvm;
    s->profile = profile;
    s->link.fd = agent_fd;
    int rc = start(s, options, err);
    if (rc < 0)
        session_free(s);
    else
        *out = s;
    return rc;
}

uint64_t session_began(const struct session *s)
{
    return s->began;
}

enum session_state session_poll(struct session *s, uint64_t deadline)
{
    uint64_t left_ms = (deadline - min_u64(deadline, monotonic_ns())) / NS_PER_MS + 1;
    if (!is_over(s))
        pump(s, (int)min_u64(left_ms, kernel_patience_ms(s->kernel)));
    if (!is_over(s) && libraries_update(s->libraries))
        join_libraries_changed(s->join);
    return state_of(s);
}

static void catch_up(struct session *s, enum session_request request)
{
    bool census = request == SESSION_DUMP && s->config->live;
    s->synced = false;
    if (!is_over(s) && agent_link_send(&s->link, census ? STREAM_DUMP : STREAM_FLUSH, NULL, 0, -1))
        (void)(census ? await_census(s, &s->synced) : await(s, &s->synced, SYNC_PATIENCE_NS));
}

static void sync_profile(struct session *s, enum session_request request, bool fresh)
{
    uint64_t now = monotonic_ns();
    catch_up(s, request);
    kernel_report(s->kernel, s->join, s->profile, fresh);
    libraries_report(s->libraries, s->profile);
    /* Open waits run up to their listing. */
    join_sync(s->join, s->plan.offcpu_ns ? monotonic_ns() : now, false);
}

void session_sync(struct session *s, enum session_request request)
{
    if (!s->stopped)
        sync_profile(s, request, false);
}

void session_rotate(struct session *s, struct profile *next)
{
    sync_profile(s, SESSION_DUMP, true);
    join_rotate(s->join, next);
    s->profile = next;
}

static void explain_break(struct session *s)
{
    s->profile->partial = true;
    if (failed(s))
        profile_warn(s->profile, "the recording ends early: %s", s->failure.message);
    else if (is_over(s))
        profile_warn(s->profile,
                     "the recording ends early, because the JVM was killed, crashed, or "
                     "exited while the recorder was stopped");
    else
        profile_warn(s->profile, "the last part of the recording may be missing, because the JVM "
                                 "does not answer; it may be frozen");
}

enum session_state session_stop(struct session *s)
{
    if (s->stopped)
        return s->profile->partial ? SESSION_BROKEN : state_of(s);
    uint64_t end = is_over(s) ? s->last_heard : monotonic_ns();
    kernel_end(s->kernel, end);
    join_end_at(s->join, end);

    catch_up(s, SESSION_FLUSH);
    bool responsive = s->synced;
    for (uint64_t deadline = monotonic_ns() + ANSWER_PATIENCE_NS;
         !is_over(s) && join_unanswered(s->join) > 0 && monotonic_ns() < deadline;)
        pump(s, HURRIED_MS);
    kernel_drain(s->kernel, s->join);
    kernel_report(s->kernel, s->join, s->profile, false);

    s->stopped = true;
    if (!is_over(s) && agent_link_send(&s->link, STREAM_STOP, NULL, 0, -1) && responsive)
        (void)(s->config->live ? await_census(s, &s->done) : await(s, &s->done, STOP_PATIENCE_NS));
    libraries_report(s->libraries, s->profile);
    join_sync(s->join, end, true);
    if (!s->done || failed(s))
        explain_break(s);
    return s->profile->partial ? SESSION_BROKEN : state_of(s);
}

uint64_t session_samples(const struct session *s)
{
    return join_samples(s->join);
}

void session_free(struct session *s)
{
    if (!s)
        return;
    /* No signal may follow the agent's end. */
    if (s->kernel)
        kernel_end(s->kernel, monotonic_ns());
    close(s->link.fd);
    join_free(s->join);
    kernel_free(s->kernel);
    libraries_free(s->libraries);
    free(s->config);
    free(s);
}
