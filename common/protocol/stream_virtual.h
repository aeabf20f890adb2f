/* The records of the sampler of virtual threads. As in stream_probes.h, no number may change. */
#pragma once

#include "common/protocol/settings.h"

/* The sampler runs whenever waits are recorded, even if it was not asked for by name. */
static inline bool settings_want_unmounted(const struct settings *settings, uint32_t java_version)
{
    return java_version >= event_kind_info(EVENT_UNMOUNTED)->least_jdk &&
           (settings->intervals[EVENT_WALL] || settings->intervals[EVENT_OFFCPU]);
}

enum virtual_state {
    VIRTUAL_MOUNTED, /* or ended; never sent */
    VIRTUAL_PARKED,  /* also in Object.wait */
    VIRTUAL_BLOCKED, /* it wants a monitor */
    VIRTUAL_RUNNABLE,
    VIRTUAL_PINNED,
};

enum virtual_flags {
    /*
     * Threads that wait for a socket are sampled through the JDK's pollers, which know the socket.
     * If this one turns out to be such a thread, it would count twice.
     */
    VIRTUAL_UNLESS_POLLING = 1 << 0,
    VIRTUAL_SILENT = 1 << 1, /* the other end of its connection owes it no reply */
    VIRTUAL_NEW = 1 << 2,    /* it has not run yet, and has no frames */
};

/*
 * PROBE_UNMOUNTED: a thread that had no carrier at `time`, with its stack. It stands for `threads`
 * of them, during the `duration` before. A wait_target may follow.
 */
struct probe_unmounted {
    uint64_t time, duration, threads, virtual_thread;
    uint64_t ready_at; /* if not 0: it was due to run by then, but no carrier had woken it */
    uint32_t state, flags;
};

enum pin_reason {
    PIN_UNKNOWN,
    PIN_MONITOR,
    PIN_NATIVE,
    PIN_INITIALIZER,
    PIN_REASON_COUNT
};

/*
 * PROBE_PINNED: a carrier whose virtual thread was parked on it at `time`. With a reason, the
 * record has a stack whose leaf is the frame that pins. A wait_target may follow.
 */
struct probe_pinned {
    uint64_t time;
    uint32_t carrier, reason;
};
