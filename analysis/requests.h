/* A load generator's results (--requests), laid over a recording. */
#pragma once

#include "analysis/stops.h"

struct logged_request {
    uint64_t time, duration; /* its start, on the profile's clock */
    uint64_t pause_ns;       /* its overlap with GC pauses */
    uint32_t line;           /* in the file */
    uint32_t label;          /* an index into `labels`, whose first is "" */
};

struct request_log {
    const char *source; /* "JMeter", "Gatling", "k6", "vegeta" or "CSV"; static */
    ARRAY_OF(struct logged_request) requests; /* those within the recording, by time */
    ARRAY_OF(char *) labels;                  /* the requests' names or URLs; any bytes */
    ARRAY_OF(char *) notes; /* sentences on how the file was read, and what was left out */
    uint64_t outside;       /* requests that were not within the recording */
    /* Times are whole seconds, so a request may lie up to this much later, and its overlap is the
     * most that it can have been. Else 0. */
    uint64_t slack_ns;
    uint64_t p50_ns, p99_ns, max_ns; /* the slow requests are those at or above p99 */
    struct gc_overlap gc;
};

/* Reads the file and sets it against the pauses. 0 or -errno; on success the caller owns *out. */
MUST_CHECK int request_log_load(const char *path, const struct pause_index *pauses,
                                struct request_log **out, struct error *err);
/* The same for UTF-8 in memory, which `name` stands for in messages. */
MUST_CHECK int request_log_parse(const char *name, const char *text, size_t size,
                                 const struct pause_index *pauses, struct request_log **out,
                                 struct error *err);
/* Accepts NULL. */
void request_log_free(struct request_log *log);

/* Sets the slow requests against stalls and safepoints too, and judges GC again. */
void request_log_meet_stops(struct request_log *log, const struct pause_index *pauses,
                            const struct evidence *e);
