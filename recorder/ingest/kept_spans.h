/* Holds a profile's kept calls and unmounts within fixed limits, however long it records. */
#pragma once

#include "common/protocol/stream_probes.h"
#include "profile/spans.h"

enum {
    MAX_KEPT_SPANS = 1 << 17,
    MAX_KEPT_UNMOUNTS = 1 << 18,
};

/* A zeroed one is ready, once it has a profile. */
struct kept_spans {
    struct profile *profile;
    uint32_t halvings;         /* of the room that keep_shift is given */
    uint64_t draws;            /* random numbers so far */
    uint64_t unmounts_to_skip; /* before room is sought again, after a search that found none */
    uint64_t unmounts_dropped;
    struct open_thread *open; /* the virtual threads that have unmounted in a span still open */
};

void kept_spans_add(struct kept_spans *k, const struct span *span);
void kept_spans_unmount(struct kept_spans *k, uint64_t virtual_thread, uint64_t time,
                        thread_id carrier, stack_id stack);
void kept_spans_mount(struct kept_spans *k, uint64_t virtual_thread, uint64_t time,
                      thread_id carrier);
/* The thread is in no span any more. */
void kept_spans_close_thread(struct kept_spans *k, uint64_t virtual_thread);
/* Drops the unmounts that lie in no kept call, nor in one that has yet to end. */
void kept_spans_prune(struct kept_spans *k);
/* Goes on in the empty `next`. */
void kept_spans_rotate(struct kept_spans *k, struct profile *next);
void kept_spans_release(struct kept_spans *k);
