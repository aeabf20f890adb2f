/* The `perf` engine: an event on each thread, which signals that thread and leaves us a record. */
#pragma once

#include "native/kernel_record.h"
#include "native/perf/events.h"
#include "native/process/process.h"

struct perf_sampler;

/* Starts on every thread. `process` must outlive it. On success the caller owns *out. */
MUST_CHECK int perf_sampler_new(const struct process *process, const struct perf_event *event,
                                uint8_t source, int signal, struct perf_sampler **out,
                                struct error *err);
/* Accepts NULL. */
void perf_sampler_free(struct perf_sampler *s);
/* Hands over what has been recorded. New threads are sampled even if this is called late. */
void perf_sampler_drain(struct perf_sampler *s, kernel_record_taker *take, void *context);
void perf_sampler_stop(struct perf_sampler *s);

struct perf_troubles {
    uint64_t lost;      /* samples that found the buffer full, or were throttled */
    uint64_t unwatched; /* threads on which the event could not be opened at first */
    int unwatched_why;  /* an errno */
};

struct perf_troubles perf_sampler_troubles(struct perf_sampler *s);
