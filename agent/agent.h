/*
 * The agent's state, and how its parts call each other.
 *
 * A recording has three threads. The control thread attaches to the JVM for the few JVMTI calls at
 * either end. The link's thread moves records to and from the recorder, and the sampler's keeps
 * time. Those two never attach, so no safepoint stops them.
 */
#pragma once

#include "agent/sampling/libraries.h"
#include "agent/sampling/threads.h"
#include "agent/transport/ring.h"
#include "common/error.h"
#include "jvm/layout/perf_data.h"
#include "jvm/walk/asgct.h"

#include <dirent.h>
#include <jvmti.h>
#include <setjmp.h>
#include <signal.h>

#define AGENT_THREAD_NAME "everytick"

enum {
    SLOT_COUNT = 64,
    MAX_NATIVE_RUN = 256, /* native frames in a row */
    MAX_PROBE_BODY = 4096,
    TIMER_TAG_CPU = 0x65746370,
    TIMER_TAG_WALL = 0x65747761,
};

/* The buffers for one stack, which would not fit on a small thread stack. */
struct slot {
    _Atomic uint32_t turn __attribute__((aligned(64))); /* odd while in use */
    _Atomic uint32_t guarded_tid; /* the thread that is inside AsyncGetCallTrace with this slot */
    sigjmp_buf *escape;
    struct names_scratch *scratch;
    struct stream_stack *record;
    struct asgct_frame *trace;
};

/* Things that happen once in a recording, and that its threads wait for. */
enum milestone {
    CONFIGURED = 1 << 0, /* the recorder has sent START */
    RUNNING = 1 << 1,
    STOP_WANTED = 1 << 2,
    ALL_QUEUED = 1 << 3, /* nothing more will be sent */
    ALL_SENT = 1 << 4,   /* or it never can be */
    LINK_CLOSED = 1 << 5,
    SYNC_WANTED = 1 << 6, /* cleared when it is taken up */
    DUMP_WANTED = 1 << 7, /* likewise */
};

/* One mapping, zeroed, of which only the pages in use cost memory. */
struct recording {
    int socket;
    bool holds_exit; /* the recorder was launched by us, and may die with the JVM */
    struct stream_start *config;
    uint64_t start_time;
    _Atomic bool sampling;

    pthread_t link_thread, sampler_thread;
    bool has_sampler;
    int sampler_bell; /* an eventfd; without one, the sampler notices a little later */
    size_t probes_started;

    struct slot slots[SLOT_COUNT];
    _Atomic(char *) slot_memory; /* set last, once the slots can be used */
    size_t slot_memory_size;
    struct libraries libraries;

    _Atomic uint64_t last_drop;
    _Atomic uint64_t ticks_dropped_full, ticks_dropped_busy, wall_dropped, records_dropped;
    atomic_flag warned_of_timers, warned_of_threads;
    uint64_t cpu_at_start;
    struct safepoint_totals safepoints_at_start;
    _Atomic uint64_t pause_start; /* 0 between pauses */

    _Atomic bool threads_left_java;
    struct {
        DIR *tasks;
        uint32_t number;
        bool unsettled;
        uint64_t time, cost;
    } scan;
    uint32_t next_idle; /* where wall sampling resumes its round of idle threads */

    struct java_names names;
    struct thread_table threads;
    struct ring ring;
};

struct agent {
    JavaVM *vm;
    jvmtiEnv *jvmti;
    bool preloaded; /* by -agentpath, before anything was compiled */
    bool described; /* what follows has been found */
    struct stream_hello hello;
    struct hotspot hotspot;
    struct perf_data perf_data;
    asgct_function *asgct;
    jfieldID thread_pointer, thread_id; /* java.lang.Thread's eetop and tid */
    intptr_t env_offset;                /* of the JNIEnv in a JavaThread */
    struct field os_thread, os_thread_id;
    bool checks_jni;       /* the JVM would complain of a fault handler of ours */
    bool faults_guarded;   /* our fault handler is installed */
    bool never_precise;    /* -XX:-DebugNonSafepoints */
    bool began_with_agent; /* ours or any other */
    struct precision precision;
    _Atomic uint64_t method_id_ns, method_id_count; /* spent on ids that were not essential */

    struct sigaction previous[NSIG];
    bool installed[NSIG];
    void (*on_top[NSIG])(int, siginfo_t *, void *); /* a later handler that is known */

    /* `recording` may be used between agent_enter and agent_leave, and by its own threads. */
    _Atomic(struct recording *) recording;
    _Atomic uint32_t users;

    pthread_mutex_t lock; /* for what follows */
    pthread_cond_t changed;
    bool busy;
    bool jvm_dying;
    uint32_t milestones;
};

extern struct agent agent;

/* 0 when it cannot be read. */
SIGNAL_SAFE static inline uint32_t java_thread_tid(const struct memory *mem, uintptr_t thread)
{
    uintptr_t os_thread = thread ? peek_field(mem, thread, agent.os_thread) : 0;
    return os_thread ? peek_field(mem, os_thread, agent.os_thread_id) : 0;
}

/* gate_sig.c */

/* The current recording, which stays whole until agent_leave; or NULL, and then do not leave. */
SIGNAL_SAFE struct recording *agent_enter(void);
SIGNAL_SAFE void agent_leave(void);
/* These count what they drop. */
SIGNAL_SAFE bool send_counted(struct recording *r, uint32_t type, const void *body, size_t size);
SIGNAL_SAFE bool send_moment(struct recording *r, uint32_t type, uint32_t tid, uint64_t time);

/* capture_sig.c */

/* A stack being taken. */
struct capture {
    struct walk walk; /* first, so that the walker's callback can find the rest */
    struct recording *recording;
    struct slot *slot;
    struct stream_stack *record;
};

/* False when every slot is in use. `entry` may be NULL. */
SIGNAL_SAFE bool capture_begin(struct capture *c, struct recording *r, uint32_t tid,
                               const struct thread_entry *entry, bool may_fault);
SIGNAL_SAFE void capture_note_end(struct capture *c, enum walk_end end);
/* Sends the stack, followed by `extra`. False when it was dropped. */
SIGNAL_SAFE bool capture_send(struct capture *c, const void *extra, size_t size);
SIGNAL_SAFE void capture_end(struct capture *c);

/* handlers_sig.c */

SIGNAL_SAFE void on_sample_signal(int signal, siginfo_t *info, void *ucontext);
SIGNAL_SAFE void on_fault(int signal, siginfo_t *info, void *ucontext);

/* signals.c */

MUST_CHECK int signals_install(int signal, struct error *err);
/* Installs the fault handler, or puts it back if it has been removed. */
void signals_keep_guard(void);
/* False when another handler has replaced ours. */
bool signals_are_ours(int signal);
/* Starts a thread that takes none of the application's signals. Returns 0 or -errno. */
MUST_CHECK int start_own_thread(pthread_t *thread, void *(*run)(void *), void *argument);

/* Lets one of our own threads be sampled, so that a profile shows what we cost. */
void own_thread_join_in(struct recording *r);

/* milestones.c */

#define NO_DEADLINE (UINT64_C(1) << 62)

void milestones_init(void);
void milestone_reach(uint32_t milestones);
/* Returns those of `any` that have been reached: 0 at the deadline, on CLOCK_MONOTONIC. */
uint32_t milestone_wait(uint32_t any, uint64_t deadline);
void milestone_clear(uint32_t milestones);
/* Becomes the one recording, waiting a little for the last to end. 0, -EBUSY or -ESRCH. */
MUST_CHECK int agent_claim(void);
void agent_unclaim(void);
/* For when the JVM dies. True when a recording is under way. */
bool agent_refuse_claims(void);

/* recording.c */

/* After agent_claim. Takes over the socket and the claim, even on failure. Returns 0 or -errno. */
MUST_CHECK int recording_begin(int socket, bool holds_exit);
/* Lets the recorder finish, for a bounded time. */
void recording_jvm_dies(void);

/* link.c, sampler.c: the threads' bodies. */

void *link_run(void *recording);
void *sampler_run(void *recording);
/* Reaches the milestones, and has the sampler notice at once. */
void sampler_ask(struct recording *r, uint32_t milestones);

/* wall.c */

/* Notes where every thread is, for the interval that begins at `time`. */
void wall_sample(struct recording *r, uint64_t time);
void wall_snapshot(struct recording *r);

/* threads.c */

/* Reads /proc/self/task/TID/NAME as text. Returns its length or -errno. */
ssize_t read_task_file(struct recording *r, uint32_t tid, const char *name, char *out, size_t size);

/* jvm_setup.c */

/* Gets the JVMTI environment, once. `on_init` is for -agentpath, and may be NULL. */
MUST_CHECK int jvm_connect(jvmtiEventVMInit on_init, struct error *err);
/* Finds out about the JVM, once, on an attached thread. */
MUST_CHECK int jvm_examine(JNIEnv *jni, struct error *err);

/* jvm_events.c */

jvmtiEventCallbacks jvm_callbacks(void);
MUST_CHECK int jvm_events_start(struct recording *r, JNIEnv *jni, struct error *err);
void jvm_events_stop(struct recording *r, JNIEnv *jni);

/* method_ids.c */

/* Whether Java frames will come from AsyncGetCallTrace alone. */
bool needs_method_ids(const struct recording *r);
/* AsyncGetCallTrace can name only methods that have ids. */
void method_ids_create(jclass class, bool essential);
void method_ids_create_all(JNIEnv *jni, bool essential);
/* Pushes a frame of local references, for the caller to pop if this returns true. */
bool local_frame_for_many(JNIEnv *jni);
