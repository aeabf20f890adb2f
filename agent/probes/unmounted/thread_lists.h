/*
 * Draws virtual threads at random from the lists that the JDK keeps of them. JVMTI has no such
 * list. The work is bounded however many there are, and nothing is locked or allocated.
 */
#pragma once

#include "agent/probes/support.h"

struct drawn_thread {
    jthread thread;      /* a local reference */
    uint64_t stands_for; /* its chance of being drawn was one in so many */
    int socket;          /* that it waits for, or -1 where the list does not tell */
    bool wants_to_read;
};

struct draw {
    JNIEnv *jni;
    uint64_t random;
    void (*take)(struct draw *draw, const struct drawn_thread *drawn);
    uint32_t visits; /* so far; start at 0 */
};

/* From the threads that wait for a socket. False if this JDK's pollers are unknown or unused. */
bool draw_from_pollers(struct draw *draw);
/* From all threads. */
void draw_from_containers(struct draw *draw);
/* Whether the JDK lists the virtual threads that belong to no executor. */
bool lists_every_thread(JNIEnv *jni);
