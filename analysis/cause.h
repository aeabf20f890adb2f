/* How time was divided among its causes: from what data, and with which code behind each. */
#pragma once

#include "analysis/arithmetic.h"
#include "profile/rules/cause.h"

/* What tells the causes apart. GC pauses and unmounted time are exact with any of them. */
enum basis {
    BASIS_CPU,         /* no waits were recorded: what CPU samples do not cover is unknown */
    BASIS_WALL,        /* an estimate */
    BASIS_OFFCPU,      /* measured */
    BASIS_WAIT_EVENTS, /* another tool's events: exact, but only for some waits, above a threshold
                        */
};

/* What most of a method's time shares with the stack that stands for it. */
struct site_focus {
    bool one_call; /* what the library below it was doing */
    bool one_line;
};

/* Time under one method: the application's innermost (see stack_site). */
struct site_time {
    stack_id stack;
    uint64_t ns;
    struct site_focus focus;
};

/* Time spent waiting on one peer or file. */
struct subject_time {
    enum attribute attribute;
    string_id name; /* 0 when there is none */
    uint64_t ns;
};

/* A cause's time, and the code that most of it was spent in. */
struct blame {
    uint64_t ns;
    uint64_t throttled_ns; /* the part of `ns` that was lost to a CPU quota */
    stack_id stack;        /* 0 when none is known; some causes are no fault of the code */
    uint64_t stack_ns;     /* the part of `ns` under the innermost application method of `stack` */
    thread_id waker;       /* of locks, parks and initializers: who ended those waits most */
    stack_id waker_stack;
    struct site_focus focus;          /* of `stack` */
    const struct behind_list *behind; /* the waits under that method; NULL if not looked for */
    struct site_time next[2];         /* the methods that come after that of `stack` */
    struct subject_time subjects[3];  /* most first */
};

/* Whether `sampled_ns` of samples, one every `interval`, are too few by far for `ns` of CPU. */
bool samples_refute(uint64_t sampled_ns, uint64_t ns, uint64_t interval);

/* "offcpu" */
const char *basis_key(enum basis basis);
