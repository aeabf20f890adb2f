/* The input is a load generator's file, for a recording of 100 s from 2026-03-01 12:00 UTC. */
#include "analysis/requests.h"

#include <stdlib.h>

#define START (UINT64_C(1772366400) * NS_PER_S)

static bool is_sound(const struct request_log *log, struct window recording)
{
    bool sound = log->requests.count && log->gc.slow && log->gc.overlapping <= log->gc.slow &&
                 log->gc.p99_without_ns <= log->p99_ns;
    for (size_t i = 0; i < log->requests.count; i++) {
        const struct logged_request *r = &log->requests.items[i];
        sound &= r->time >= recording.from && r->time + r->duration <= recording.to &&
                 r->pause_ns <= r->duration && r->label < log->labels.count;
    }
    return sound;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct pause_index pauses;
    if (!pauses.count) {
        struct gc_pause pause = { .time = START + 2 * NS_PER_S, .duration = 100 * NS_PER_MS };
        struct profile p = { .pauses = { &pause, 1, 1 } };
        if (!pause_index_build(&pauses, &p, (struct window){ START, START + 100 * NS_PER_S }))
            abort();
    }
    struct request_log *log = NULL;
    struct error err = { "" };
    int rc = request_log_parse("input", (const char *)data, size, &pauses, &log, &err);
    if (rc == 0 ? !is_sound(log, pauses.covered) : !err.message[0])
        abort();
    request_log_free(log);
    return 0;
}
