/* What a sleeping thread's system call is about, as far as its own process can ask without rights.
 */
#pragma once

#include "agent/sampling/threads.h"
#include "common/memory.h"
#include "common/protocol/stream.h"
#include "common/protocol/wait_target.h"

/* The local ports that the kernel gives to outgoing connections. Zeroed until they are read. */
struct port_range {
    unsigned long low, high;
};

struct sleeping_call {
    const struct thread_table *threads;
    const struct memory *mem;
    struct port_range *ephemeral;
    uint32_t tid;
    const char *text; /* of /proc/self/task/TID/syscall: a number and its arguments */
};

/*
 * The same frames read from a disk, a pipe or a socket. This tells which, and fills in `target`.
 * The answer holds only if the thread has not run by the time that it returns.
 */
enum stack_descriptor descriptor_in_use(const struct sleeping_call *call,
                                        struct wait_target *target);
/* Fills in `target` for a socket. Of `call` it needs only `threads` and `ephemeral`. */
void descriptor_describe_socket(const struct sleeping_call *call, int fd,
                                struct wait_target *target);
