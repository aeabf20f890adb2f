/* What the parts of the join share. Times in here are the profile's. */
#pragma once

#include "profile/rules/wait_classifier.h"
#include "recorder/ingest/code_map.h"
#include "recorder/ingest/join.h"

#include <uthash.h>

/* A stack that the agent sent, in the profile's terms. */
struct taken_stack {
    stack_id stack;
    uint8_t flags; /* enum stack_flags */
    uint8_t asgct;
    uint8_t descriptor; /* enum stack_descriptor */
    bool coarse;
    uint64_t time, done;
    uint64_t last_drop, last_skip; /* no older kernel record may have this stack */
    struct user_context user;
};

/* A kernel record until its stacks have come: the thread's own, and perhaps its waker's. */
struct question {
    int open;
    enum {
        UNANSWERED,
        ANSWERED,
        IN_HANDLER,
        DROPPED,
        SKIPPED
    } outcome;
    struct taken_stack answer;
    stack_id waker_stack;
    struct kernel_record record; /* last: only the frames in use are kept */
};

struct pending {
    struct question *question;
    bool as_waker;
};

/* A time in which wall sampling saw a thread do one thing. */
struct stretch {
    uint64_t start, end;
    struct taken_stack seen; /* no stack while a running thread has not answered */
    bool open, running, answered;
};

struct thread_totals {
    uint64_t cpu, blocked, queued;
};

struct live_thread {
    uint64_t key; /* its tid, with a flag for a thread of another process */
    thread_id id; /* 0 until the profile needs it */
    char *name;
    uint64_t java_id;
    bool is_java, is_agent;
    uint64_t ended; /* 0 while it lives */

    ARRAY_OF(struct pending) pending; /* oldest first */
    struct taken_stack last, snapshot;
    uint64_t waits_until; /* its off-CPU time up to here is in the profile */
    struct thread_totals totals, totals_before;

    struct stretch stretch;
    ARRAY_OF(struct stretch) stackless; /* it was running, and has not yet said where */
    UT_hash_handle hh;
};

enum {
    STACK_MEMO_SIZE = 1 << 16,
    IDLE_MEMO_SIZE = 1 << 10,
    RECENT_PAUSES = 256
};

/* What a stream frame adds to a stack. */
struct stack_memo {
    uint64_t frame;
    stack_id parent, stack;
};

struct join {
    struct join_setup setup;
    struct profile *profile;
    uint32_t profile_number;
    struct code_map *code;
    struct probe_reader *probes;
    struct live_thread *threads;
    struct track *sources[MAX_EVENTS], *cpu, *wall, *offcpu;

    uint64_t epoch_offset; /* from our clock to the profile's */
    uint64_t start, end;   /* of the whole recording; the end is UINT64_MAX until it is known */
    uint64_t samples;
    size_t unanswered, stackless;
    uint64_t next_purge;
    uint64_t last_drop; /* when the agent last had no room for a stack */

    struct stream_totals totals, totals_before;
    uint64_t pause_ns, pause_ns_in_totals; /* of whole pauses, since totals_before */
    struct gc_pause pauses[RECENT_PAUSES];
    uint64_t pause_count;

    struct stack_memo *memo;
    struct {
        stack_id stack;
        bool idle;
    } idle_memo[IDLE_MEMO_SIZE];
    struct wait_classifier *waits; /* of `profile`; NULL until its first wait */
};

/* threads.c */

/* NULL when memory is short. */
struct live_thread *live_thread_of(struct join *join, uint32_t tid);
thread_id profile_thread(struct join *join, struct live_thread *thread);
thread_id foreign_thread(struct join *join, uint32_t tid, const char name[KERNEL_NAME_SIZE]);
void thread_describe(struct join *join, const struct stream_thread *record, size_t name_size);
void thread_end(struct join *join, struct live_thread *thread, uint64_t time);
/* Forgets threads that ended before `time`. */
void threads_purge(struct join *join, uint64_t time);

/* stacks.c */

/* Whether it is no deeper than an agent can send, with what is inlined. */
bool stack_is_in_bounds(const struct join *join, const struct stream_stack *record);
struct taken_stack stack_from_record(struct join *join, const struct stream_stack *record);
stack_id stack_with_mark(struct join *join, stack_id stack, const char *mark);
stack_id stack_with_native(struct join *join, stack_id stack, uint64_t address);
stack_id stack_with_kernel(struct join *join, stack_id stack, const struct kernel_record *record);
/* Without the frames above its last Java frame; as it is, if it has none. */
stack_id stack_java_part(const struct join *join, stack_id stack);
stack_id stack_copy(struct profile *to, const struct profile *from, stack_id stack);
void stacks_forget(struct join *join);
/* Adds `count` samples with this stack to what the track says of its stacks. */
void account_stack(struct track *track, const struct taken_stack *taken, uint64_t count);

/* cause.c */

/* Says why a thread waited, and marks the stack if the JVM had stopped it. */
void explain_wait(struct join *join, const struct taken_stack *taken, struct event *wait);
/* Passes on whether a sleeper with this stack waits for work. */
void note_place(struct join *join, const struct taken_stack *taken);

/* kernel_records.c */

/* Gives the thread's waiting kernel records this stack, or finds that they have missed theirs. */
void answer_questions(struct join *join, struct live_thread *thread,
                      const struct taken_stack *taken);
/* Settles those from before `time` without a stack. */
void expire_questions(struct join *join, struct live_thread *thread, uint64_t time);

/* wall.c */

/* From `time` on the thread is where `seen` says, or is running if that is NULL. */
void wall_change(struct join *join, struct live_thread *thread, uint64_t time,
                 const struct taken_stack *seen);
/* For one of the agent's threads, which may have been sampled before it said so. */
void wall_leave_out(struct join *join, struct live_thread *thread);
void wall_answer(struct join *join, struct live_thread *thread, const struct taken_stack *taken);
/* Puts the thread's time up to `time` in the profile; `all` stops waiting for answers. */
void wall_flush(struct join *join, struct live_thread *thread, uint64_t time, bool all);

/* join.c */

void join_add(struct join *join, struct track *track, const struct event *event);
