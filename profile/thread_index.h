/* Recognises the threads of a merged profile when they come again in another chunk. */
#pragma once

#include "profile/id_table.h"
#include "profile/profile.h"

struct indexed_thread {
    thread_id id;
    uint64_t source;
};

/* A zeroed one is empty. */
struct thread_index {
    struct key_set keys;
    ARRAY_OF(struct indexed_thread) by_key;
};

/* Where a thread is listed. Two threads of one source are never taken for each other by name. */
struct thread_source {
    uint64_t recording_id; /* 0 when unknown, and then serials mean nothing */
    uint64_t number;       /* differs for each chunk that has no recording id */
};

/* The known thread that this one is, or 0. Its name and JVM are in the merged profile's terms. */
thread_id thread_index_find(const struct thread_index *index, const struct thread *thread,
                            struct thread_source source);
/* From now on `thread` is found as `id`. False when memory is short. */
MUST_CHECK bool thread_index_add(struct thread_index *index, const struct thread *thread,
                                 struct thread_source source, thread_id id);
void thread_index_release(struct thread_index *index);
