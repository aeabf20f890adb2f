/* How a wait lies in its thread's code, whatever the program: how deep, and by what means. */
#pragma once

#include "profile/rules/stack_facts.h"

enum wait_means {
    MEANS_SIGNAL, /* Object.wait, a condition or a bare park, which can be for anything */
    MEANS_END,    /* a latch, or another thread's end */
    MEANS_SLEEP,
    MEANS_INPUT, /* a queue, a selector or a broker's next message */
    MEANS_PIPE,
    MEANS_SOCKET,
};

struct wait_shape {
    enum wait_means means;
    uint32_t entry; /* the number of the method that the thread, or its task, began in */
    /* The methods from that one to the last outside the JDK. Lambdas and reflection are left out.
     */
    uint32_t depth;
    uint32_t application_depth; /* those of them that are the application's */
    bool in_task;               /* a pool or a timer is running it */
    bool called_back;           /* a server or a library called the application's code */
    bool is_outgoing;           /* a method's name says that it sends, or asks for something */
};

/* `wait` is a park, a sleep or a network wait. It walks the stack. */
struct wait_shape wait_shape_of(const struct profile *p, const struct stack_facts *facts,
                                const struct event *wait);
