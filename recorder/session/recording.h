/*
 * A session and its files, whichever way it was started.
 *
 *     recording_open, _start, _step until it is false, _finish, _release, _close
 */
#pragma once

#include "recorder/session/session.h"
#include "recorder/sinks/recording_file.h"

enum {
    CHUNK_SECONDS = 4,
    /* For formats that are written at the end. About 1 GB. */
    MAX_EVENTS_IN_MEMORY = 20000000,
};

/* Callers only read it, but for `keeps_events`. */
struct recording {
    const struct options *options;
    uint32_t pid;
    struct recording_file file; /* the current one, in a loop */
    bool keeps_events;          /* a JFR recording also stays in memory, while it is small */
    struct session *session;
    enum session_state state;
    uint64_t started, next_chunk, next_file; /* monotonic */
    ARRAY_OF(char *) kept;                   /* for --keep: the files on disk, oldest first */
    size_t files_written;
    uint64_t samples;  /* of all files, once it is finished */
    int write_failure; /* 0 or -errno, with `failure` as its message */
    struct error failure;
};

/*
 * Checks the events and the output, and touches no JVM. `options` must outlive the recording.
 * Even on failure the caller must call recording_close.
 */
MUST_CHECK int recording_open(struct recording *r, const struct options *options, uint32_t pid,
                              struct error *err);
/* Takes over `agent_fd`. `jvm` must outlive the recording. `name` is its main class. */
MUST_CHECK int recording_start(struct recording *r, const struct process *jvm, const char *name,
                               int agent_fd, struct error *err);
/* Records for some tens of milliseconds. False once the time is up, the JVM gone or a disk full. */
bool recording_step(struct recording *r);
/* A descriptor from which the current file's part can be read as JFR, or -errno. */
MUST_CHECK int recording_snapshot(struct recording *r, struct error *err);
/* Stops, and writes the output. On failure, `err` says what could be saved. */
MUST_CHECK int recording_finish(struct recording *r, struct error *err);
/* Lets an exiting JVM go. The profile stays. */
void recording_release(struct recording *r);
void recording_close(struct recording *r);
