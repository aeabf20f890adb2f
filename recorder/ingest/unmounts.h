/*
 * The times in which a virtual thread had no carrier. They matter only inside a call that is kept,
 * which is not known until the call ends, so they are held here until then.
 */
#pragma once

#include "profile/copy.h"
#include "profile/spans.h"
#include "recorder/ingest/threads.h"

/* A zeroed one needs its chunk. */
struct unmount_log {
    struct open_chunk *chunk;
    uint64_t dropped; /* for the owner to report and reset */

    struct virtual_thread *threads; /* those that have unmounted in a call that is still open */
    size_t held;                    /* of all of them */
};

void unmounts_begin(struct unmount_log *log, uint64_t virtual_thread, uint64_t time,
                    struct thread_identity *carrier, stack_id stack);
/* These add to what is known of the thread's open unmount, if it had begun by `time`. */
void unmounts_note_runnable(struct unmount_log *log, uint64_t virtual_thread, uint64_t time);
void unmounts_note_peer(struct unmount_log *log, uint64_t virtual_thread, uint64_t time,
                        attributes_id peer);
void unmounts_end(struct unmount_log *log, uint64_t virtual_thread, uint64_t time,
                  struct thread_identity *carrier);
/* If the thread has no carrier at `time`, ends that unmount there, and begins another like it. */
void unmounts_cut(struct unmount_log *log, uint64_t virtual_thread, uint64_t time);
/* A call on that thread, which began at `time` and has just ended, is kept. */
void unmounts_keep_since(struct unmount_log *log, uint64_t virtual_thread, uint64_t time);
/* The thread is in no call any more. */
void unmounts_close_thread(struct unmount_log *log, uint64_t virtual_thread);
/* Before a seal: puts those of the kept calls in the chunk. */
void unmounts_seal(struct unmount_log *log);
/* After a seal: moves the stacks that it holds to the new chunk. */
void unmounts_carry(struct unmount_log *log, struct copier *copier);
void unmounts_release(struct unmount_log *log);
