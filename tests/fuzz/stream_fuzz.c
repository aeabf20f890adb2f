/*
 * The agent's stream, which a privileged recorder must survive whatever it holds. To reach the join
 * too, records of two types that no agent sends stand for a kernel record and for a rotation.
 */
#include "converters/output.h"
#include "recorder/ingest/join.h"
#include "recorder/session/agent_link.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
    AS_KERNEL = STREAM_TABLE,
    AS_ROTATION = STREAM_MODULES,
    MAX_ROTATIONS = 3
};

static const char *name_native(void *context, uint64_t address, const char **library, bool *is_cpp)
{
    (void)context;
    *library = address & 1 ? "libjvm.so" : NULL;
    *is_cpp = address & 2;
    return address & 4 ? "SafepointSynchronize::block" : NULL;
}

static const char *name_kernel(void *context, uint64_t address)
{
    (void)context;
    return address & 1 ? "futex_wait" : NULL;
}

static void write_and_free(struct profile *p)
{
    static FILE *nowhere;
    struct options options;
    struct error err;
    options_init(&options);
    if (!nowhere && !(nowhere = fopen("/dev/null", "w")))
        abort();
    for (enum output_format format = OUTPUT_TEXT; format <= OUTPUT_PPROF; format++)
        (void)!output_write(p, format, &options, nowhere, &err);
    profile_free(p);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct plan plan = {
        .sources = { { .name = "cpu",
                       .is_cpu = true,
                       .engine = ENGINE_BPF,
                       .event.period = 1000 } },
        .source_count = 1,
        .order = { EVENT_CPU, EVENT_WALL, EVENT_OFFCPU },
        .order_count = 3,
        .wall_ns = 1000,
        .offcpu_ns = 1000,
    };
    static const struct settings config = { .intervals[EVENT_CPU] = 1000,
                                            .intervals[EVENT_ALLOC] = 1000,
                                            .intervals[EVENT_LOCK] = 1000,
                                            .depth = 4,
                                            .intervals[EVENT_LIVE] = 1000 };
    static const struct stream_hello hello = { .java_version = 21 };
    static struct agent_link link;
    link.start = 0;
    link.end = min_u64(size, sizeof link.buffer);
    memcpy(link.buffer, data, link.end);

    struct join_setup setup = { &plan, &config, &hello, { NULL, name_native, name_kernel },
                                0,     NULL,    NULL };
    struct profile *p = profile_new();
    struct join *join = join_new(&setup, p);
    struct stream_moment ready = { .time = monotonic_ns() };
    bool sound = join_take_record(join, STREAM_READY, &ready, sizeof ready);

    int rotations = 0;
    for (struct link_record record; sound && agent_link_next(&link, &record) > 0;) {
        if (record.type == AS_KERNEL) {
            struct kernel_record kernel = { 0 };
            memcpy(&kernel, record.body, min_u64(record.size, sizeof kernel));
            kernel.time = ready.time + kernel.time % NS_PER_S;
            kernel.since = ready.time + kernel.since % NS_PER_S;
            kernel.weight %= NS_PER_S;
            join_take_kernel(join, &kernel);
        } else if (record.type == AS_ROTATION && rotations++ < MAX_ROTATIONS) {
            struct profile *next = profile_new();
            join_sync(join, monotonic_ns(), false);
            join_rotate(join, next);
            write_and_free(p);
            p = next;
        } else {
            /* In a block of its own, so that reading past its end is caught. */
            void *body = memcpy(malloc(record.size), record.body, record.size);
            sound = join_take_record(join, record.type, body, record.size);
            free(body);
        }
    }
    join_sync(join, ready.time + NS_PER_S, true);
    join_free(join);
    write_and_free(p);
    return 0;
}
