/* The state flags by which a recording's threads wait for each other, and keep the next one out. */
#pragma once

#include "common/base.h"

enum flag {
    FLAG_CONFIGURED = 1 << 0,  /* the settings have come */
    FLAG_PREPARED = 1 << 1,    /* JVMTI's events and the probes are on */
    FLAG_START_KNOWN = 1 << 2, /* the recorder has said when the recording starts */
    FLAG_RUNNING = 1 << 3,
    FLAG_FLUSH_WANTED = 1 << 4, /* cleared when it is taken up, as is the next */
    FLAG_DUMP_WANTED = 1 << 5,
    FLAG_STOP_WANTED = 1 << 6,
    FLAG_CENSUS_AT_EXIT = 1 << 7, /* the last census began while the JVM was exiting */
    FLAG_ALL_QUEUED = 1 << 8,     /* nothing more will be sent */
    FLAG_ALL_SENT = 1 << 9,       /* or it never can be */
    FLAG_LINK_CLOSED = 1 << 10,
    FLAG_DEADLOCKS_WANTED = 1 << 11, /* cleared when it is taken up */
};

#define NO_DEADLINE (UINT64_C(1) << 62)

/* Before any other call. May be called again. */
void flags_init(void);
void flags_set(uint32_t flags);
void flags_clear(uint32_t flags);
/* Those of `any` that are set. */
uint32_t flags_get(uint32_t any);
/* The same, once there is one: 0 at the deadline, which is on CLOCK_MONOTONIC. */
uint32_t flags_wait(uint32_t any, uint64_t deadline);

/* Becomes the one recording, waiting a little for the last to end. 0, -EBUSY or -ESRCH. */
MUST_CHECK int flags_claim_recording(void);
void flags_release_recording(void);
/* Refuses all later claims. True when a recording is under way. */
bool flags_note_jvm_exit(void);
bool flags_jvm_is_exiting(void);
