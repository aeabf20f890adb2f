/*
 * How the analysis scales: `make bench-analysis`. A call has four waits and one CPU sample. The
 * first calls also serve a request each, which has waited for a second in its socket.
 */
#include "analysis/analysis.h"
#include "profile/served_limit.h"
#include "profile/totals.h"
#include "tests/unit/scene.h"

#include <stdio.h>

enum {
    THREADS = 200,
    EVENTS_PER_CALL = 5,
    PLACES = 20000,
};

static void add_request(struct profile *p, const struct span *call)
{
    struct served_set *set = &p->served[SERVED_SOCKET];
    struct request request = { .time = call->time - NS_PER_S,
                               .duration = call->duration + NS_PER_S,
                               .unread_ns = NS_PER_S,
                               .weight = 1,
                               .reader = call->thread,
                               .writer = call->thread };
    if (set->kept.count < MAX_KEPT_REQUESTS && profile_endpoint(p, SERVED_SOCKET, "GET /") == 0 &&
        ARRAY_PUSH(set->kept, request))
        span_method_count(set->endpoints.items, request.duration, 1);
}

static void add_call(struct scene *s, uint64_t number)
{
    static const enum activity waits[] = { ACTIVITY_NETWORK, ACTIVITY_LOCK, ACTIVITY_RUNQUEUE,
                                           ACTIVITY_PARK };
    uint64_t draw = hash_mix(hash_mix(1, number), 1);
    thread_id thread = (thread_id)(1 + number % THREADS);
    uint64_t turn = number / THREADS;
    double at = 50 * (double)turn;
    char frames[96];
    snprintf(frames, sizeof frames, "a/Shop.order;a/Step%u.run;a/Part%u.call;java/net/Socket.read",
             (unsigned)(draw % 100), (unsigned)(draw % PLACES));
    add_request(s->p, scene_call(s, thread, at, 20 + (double)(draw % 20000) / 1000));
    for (size_t i = 0; i < ARRAY_SIZE(waits); i++)
        scene_event(s, EVENT_OFFCPU, thread, at + 5 * (double)i, 4, waits[i], frames)->waker =
            1 + thread % THREADS;
    scene_cpu(s, thread, at + 4.5, 1, frames);
    if (number % 1000 == 0)
        scene_pause(s, at + 3, 10);
}

int main(void)
{
    for (uint64_t events = 100000; events <= 10000000; events *= 10) {
        void *state;
        if (scene_setup(&state) != 0)
            return 1;
        for (int i = 0; i < THREADS; i++)
            scene_thread(state, "worker");
        for (uint64_t call = 0; call < events / EVENTS_PER_CALL; call++)
            add_call(state, call);
        uint64_t before = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
        scene_analyse(state);
        printf("%8llu events: %.2f s of CPU\n", (unsigned long long)events,
               (double)(clock_ns(CLOCK_PROCESS_CPUTIME_ID) - before) / NS_PER_S);
        scene_teardown(&state);
    }
    return 0;
}
