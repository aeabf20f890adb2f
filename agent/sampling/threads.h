/*
 * The process's threads, which a handler can look up by tid.
 *
 * Java threads enter through JVMTI's events, and others through /proc. This replaces the JVM's own
 * thread-local pointer, which no handler can read safely, and which outlives what it points to.
 */
#pragma once

#include "jvm/walk/walker.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MAX_THREADS = 1 << 15,
    THREAD_BUCKETS = 2 * MAX_THREADS,
    THREAD_PROBES = 32
};

/* What wall sampling last saw of a thread. Only the sampler's thread uses it. */
struct sighting {
    struct anchor anchor;
    uint64_t moved; /* when it was last seen to */
    uint32_t state;
    bool asleep; /* the recorder has it asleep here */
    uint8_t visits;
    uint64_t safepoint_clock;
    uint64_t cpu_ns;
    uint64_t snapshot_cpu_ns;
    uint64_t stack_hash;
    struct trail trail;
};

/* All that a wall sample reads of an idle thread is in the first cache line. */
struct __attribute__((aligned(64))) thread_entry {
    _Atomic uint32_t tid;   /* 0 when the entry is free */
    _Atomic bool left_java; /* ThreadEnd has come: the thread may be gone at any moment */
    _Atomic bool is_agent;
    _Atomic uintptr_t java_thread; /* its JavaThread, from ThreadStart to ThreadEnd */
    struct sighting seen;
    _Atomic uint64_t name_hash; /* of the name that the recorder has */
    uint32_t scans;             /* in which a thread outside Java was listed */
    uint32_t last_scan;
    _Atomic int cpu_timer, wall_timer; /* the kernel's id + 1, or 0 */
    _Atomic bool asked;                /* the wall timer is set, and has not fired */

    /* Only the thread's own handler uses these. */
    uintptr_t root_method; /* the outermost of its last whole stack */
    struct regs last_regs;
    uint64_t last_cost, crowded_until, rest_until, last_skip, last_check;
    uint8_t last_purpose;
    bool was_crowded;
};

/* Entries never move. Any thread may add one, and only the sampler's removes them. */
struct thread_table {
    pthread_mutex_t lock;  /* held only to add or remove */
    _Atomic uint32_t used; /* entries at and above this have never been used */
    _Atomic uint32_t count;
    uint32_t free_count;
    uint16_t free_entries[MAX_THREADS];
    _Atomic uint16_t buckets[THREAD_BUCKETS]; /* an entry's index + 1 */
    struct thread_entry entries[MAX_THREADS];
};

/* glibc makes a thread's clock from the tid that it keeps, which saves a system call. */
SIGNAL_SAFE static inline uint32_t current_tid(void)
{
    clockid_t clock;
    return pthread_getcpuclockid(pthread_self(), &clock) == 0 ? ~(uint32_t)(clock >> 3)
                                                              : (uint32_t)syscall(SYS_gettid);
}

/* The CPU clock of one of this process's threads. */
static inline clockid_t thread_clock(uint32_t tid)
{
    enum {
        PER_THREAD_SCHEDULER_CLOCK = 6
    };
    return (clockid_t)(~tid << 3 | PER_THREAD_SCHEDULER_CLOCK);
}

/* Grows when the thread runs, and is 0 only once it has ended. */
static inline uint64_t thread_cpu_mark(uint32_t tid)
{
    struct timespec used;
    if (clock_gettime(thread_clock(tid), &used) != 0)
        return 0;
    return 1 + (uint64_t)used.tv_sec * NS_PER_S + (uint64_t)used.tv_nsec;
}

/* Thread ids are dealt in turn, so folding them spreads them well and touches few pages. */
static inline uint32_t thread_bucket(uint32_t tid, uint32_t probe)
{
    return (tid + probe * 1021) % THREAD_BUCKETS;
}

SIGNAL_SAFE static inline struct thread_entry *threads_find(struct thread_table *table,
                                                            uint32_t tid)
{
    for (uint32_t probe = 0; probe < THREAD_PROBES; probe++) {
        uint16_t index = atomic_load(&table->buckets[thread_bucket(tid, probe)]);
        if (index && atomic_load(&table->entries[index - 1].tid) == tid)
            return &table->entries[index - 1];
    }
    return NULL;
}

struct recording;

/* Finds a thread or adds it, with its CPU timer if that engine runs. NULL when there is no room. */
struct thread_entry *threads_add(struct recording *r, uint32_t tid);
/* Tells the recorder a thread's name, if that is news. `entry` may be NULL. */
void threads_name(struct recording *r, struct thread_entry *entry, uint32_t tid, const char *name,
                  uint64_t java_id);
/* The calling thread is the agent's own: it is left out of wall and off-CPU time. */
void threads_add_own(struct recording *r);
/* For the sampler's thread: finds threads that JVMTI does not report, and drops the dead. */
void threads_refresh(struct recording *r, uint64_t now);
/* For the sampler's thread, when a thread is gone. */
void threads_remove(struct recording *r, struct thread_entry *entry, uint64_t now);
/* Has the thread signal itself when a clock tick next finds it running. */
void threads_ask_for_stack(struct recording *r, struct thread_entry *entry);
void threads_stop_timers(struct recording *r);
/* Once nothing else can use the table. */
void threads_release(struct recording *r);
