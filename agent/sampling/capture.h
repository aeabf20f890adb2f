/* What every way of taking a stack shares: its buffers, its native frames, and its record. */
#pragma once

#include "agent/runtime/host_jvm.h"
#include "agent/sampling/libraries.h"
#include "agent/transport/outbox.h"

enum {
    MAX_PROBE_BODY = 4096
};

/* The buffers for one stack, which would not fit on a small thread stack. */
struct slot {
    _Atomic uint32_t turn __attribute__((aligned(64))); /* odd while in use */
    struct names_scratch *scratch;
    struct stream_stack *record;
    struct asgct_frame *trace;
};

/* One mapping, which the slots' buffers follow. */
struct capture_pool {
    const struct host_jvm *jvm;
    struct outbox *outbox;
    const struct libraries *libraries;
    uint32_t depth, slot_count;
    size_t mapped_size;
    _Atomic uint64_t last_drop;   /* when a signal last got no stack, for want of room */
    _Atomic uint64_t pause_start; /* 0 between GC pauses */
    struct java_names names;
    struct slot slots[];
};

/* A stack being taken. */
struct capture {
    struct walk walk; /* first, so that the walker's callback can find the rest */
    struct capture_pool *pool;
    struct slot *slot;
    struct stream_stack *record;
};

/* How many stacks can be taken at once on a machine with this many CPUs. */
uint32_t capture_slots_for(uint32_t cpus);
/* Both must outlive the pool. NULL when memory is short. */
struct capture_pool *capture_pool_new(struct outbox *outbox, const struct libraries *libraries,
                                      uint32_t depth);
/* Accepts NULL. */
void capture_pool_free(struct capture_pool *pool);
/* Waits until each stack that was being taken is finished. False when one is stuck. */
MUST_CHECK bool capture_pool_wait(struct capture_pool *pool);
/* Now and then: has the recorder forget old methods and sites, so that it does not grow. */
void capture_pool_bound_names(struct capture_pool *pool);

/* False when every slot is in use. `java_thread` may be 0. */
SIGNAL_SAFE bool capture_begin(struct capture *c, struct capture_pool *pool, uint32_t tid,
                               uintptr_t java_thread, struct memory mem);
SIGNAL_SAFE void capture_note_end(struct capture *c, enum walk_end end);
/* Sends the stack, followed by `extra`. False when it was dropped. */
SIGNAL_SAFE bool capture_send(struct capture *c, const void *extra, size_t size);
SIGNAL_SAFE void capture_end(struct capture *c);
