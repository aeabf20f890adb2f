/* One recording of one JVM: it drives the agent and the kernel, and fills chunks. */
#pragma once

#include "common/options/options.h"
#include "native/process/process.h"
#include "profile/chunk_end.h"
#include "profile/profile.h"

struct session;

enum session_state {
    SESSION_RECORDING,
    SESSION_JVM_EXITED, /* in good order; it waits, for a bounded time, until session_free */
    SESSION_BROKEN,     /* the JVM was killed or the stream is bad; the profile is partial */
};

enum session_request {
    SESSION_FLUSH, /* the agent sends what it has */
    SESSION_DUMP,  /* and first, with --live, has the JVM collect and takes a census */
};

/* Shown the open chunk while the session starts, for its warnings. `show` may be NULL. */
struct session_watcher {
    void (*show)(void *context, const struct profile *chunk);
    void *context;
};

/* Refuses events and engines that are unknown or not allowed here, before a JVM is touched. */
MUST_CHECK int session_check(const struct options *options, struct error *err);
/*
 * Starts sampling. Takes over `agent_fd`, the agent's connection, even on failure. `options`,
 * `jvm` and `name`, its main class, must outlive the session. On success the caller owns *out.
 */
MUST_CHECK int session_start(const struct options *options, const struct process *jvm,
                             const char *name, int agent_fd, struct session_watcher watcher,
                             struct session **out, struct error *err);
/* When sampling began, on CLOCK_MONOTONIC. That is some time before session_start returns. */
uint64_t session_began(const struct session *s);
/* The open chunk, for warnings. It is good until the next seal. */
struct profile *session_chunk(const struct session *s);
/* Waits some tens of milliseconds, but not past `deadline`, and moves what came into the chunk. */
enum session_state session_poll(struct session *s, uint64_t deadline);
/*
 * Brings the open chunk up to now, with its totals and the waits still open, and gives it to the
 * caller. The next begins with no gap. NULL when memory is too short for that.
 */
struct profile *session_seal(struct session *s, enum session_request request, enum chunk_end end);
/*
 * Ends sampling, in any state, takes the last census, and gives the last chunk to the caller. Only
 * the two functions below may follow.
 */
enum session_state session_stop(struct session *s, struct profile **last);
/* Samples so far, for the progress line. */
uint64_t session_samples(const struct session *s);
/* Accepts NULL. Call it after the output is written: it lets an exiting JVM go. */
void session_free(struct session *s);
