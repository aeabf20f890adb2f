/*
 * convert_input SAMPLES: writes a service's CPU profile as JFR on standard output. It has 200
 * threads, 10,000 methods, and a distinct stack of 20 to 80 frames for every 20 samples.
 */
#include "converters/output.h"

#include <stdlib.h>

enum {
    THREADS = 200,
    METHODS = 10000,
    LEAST_DEPTH = 20,
    MOST_DEPTH = 80,
    SAMPLES_PER_STACK = 20,
};

static size_t below(size_t limit)
{
    static uint64_t seed;
    seed = hash_mix(seed + 1, 0x5eed);
    return (seed >> 8) % limit;
}

static frame_id any_frame(struct profile *p)
{
    char owner[64];
    char name[32];
    size_t method = below(METHODS);
    snprintf(owner, sizeof owner, "com/shop/module%zu/Service%zu", method / 200, method / 10);
    snprintf(name, sizeof name, "handle%zu", method % 10);
    return profile_frame(p, (struct frame){ profile_string(p, owner), profile_string(p, name),
                                            profile_string(p, "(Ljava/lang/String;)V"),
                                            1 + method % 500, FRAME_C2 });
}

/* Keeps most of an earlier stack's callers, as real stacks do. */
static stack_id any_stack(struct profile *p, stack_id earlier)
{
    size_t depth = 0;
    for (size_t dropped = 1 + below(12); dropped; dropped--)
        earlier = stack_parent(p, earlier);
    for (stack_id at = earlier; at; at = stack_parent(p, at))
        depth++;
    size_t wanted = min_u64(max_u64(depth + 1 + below(14), LEAST_DEPTH), MOST_DEPTH);
    for (; depth < wanted; depth++)
        earlier = profile_stack(p, earlier, any_frame(p));
    return earlier;
}

int main(int argc, char **argv)
{
    size_t samples = argc > 1 ? strtoul(argv[1], NULL, 10) : 0;
    size_t distinct = samples / SAMPLES_PER_STACK + 1;
    struct profile *p = profile_new();
    stack_id *stacks = calloc(distinct, sizeof *stacks);
    struct track *track = p && stacks ? profile_track(p, EVENT_CPU, "cpu") : NULL;
    if (!track)
        abort();
    track->interval = 10 * NS_PER_MS;
    p->start = p->end = 1772366400 * NS_PER_S;
    for (uint32_t i = 1; i <= THREADS; i++)
        profile_add_thread(p, i, "worker");
    for (size_t i = 0; i < distinct; i++)
        stacks[i] = any_stack(p, stacks[below(i + 1)]);
    for (size_t i = 0; i < samples; i++, p->end += NS_PER_MS)
        profile_add_event(p, track,
                          &(struct event){ .time = p->end,
                                           .weight = track->interval,
                                           .count = 1,
                                           .thread = 1 + below(THREADS),
                                           .stack = stacks[below(distinct)] });
    struct error err;
    int rc = output_write(p, OUTPUT_JFR, &(struct options){ 0 }, stdout, &err);
    if (rc < 0)
        fprintf(stderr, "%s\n", err.message);
    free(stacks);
    profile_free(p);
    return rc < 0;
}
