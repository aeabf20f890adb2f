/* Perf events by the names that `perf list` gives them. */
#pragma once

#include "common/error.h"

#include <linux/perf_event.h>
#include <sys/types.h>

struct perf_event {
    uint32_t type;
    uint64_t config;
    uint8_t precise; /* :p and :pp */
    bool user_only;
    bool counts_ns;
    /* It fires in the middle of system calls, which a signal from there would interrupt. */
    bool in_syscalls;
    uint64_t period;
};

/* The clock behind -e cpu. */
struct perf_event perf_event_cpu_clock(uint64_t period_ns);
/* "page-faults", "cycles:pp", "r412e" or "sched:sched_switch", with its default period. Returns
 * -ENOENT when there is no such event. */
MUST_CHECK int perf_event_parse(const char *name, struct perf_event *out, struct error *err);
/* The names that are built in, in turn; NULL past the last. */
const char *perf_event_name(size_t index);
/* An attribute block that samples the event. */
struct perf_event_attr perf_event_attributes(const struct perf_event *event);
/* Returns a descriptor or -errno. */
MUST_CHECK int perf_event_open(struct perf_event_attr *attributes, pid_t tid, int cpu);
/* Whether we may sample the event here. If not, says why, and how to mend that. */
MUST_CHECK int perf_event_check(const struct perf_event *event, const char *name,
                                struct error *err);
