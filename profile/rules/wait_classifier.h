/*
 * Why a thread waited, told from the frames near the top of its stack and from whatever else is
 * known of the wait. Without evidence the answer is ACTIVITY_UNKNOWN.
 */
#pragma once

#include "profile/profile.h"

/* What is known of a wait beside its stack. Each is set only when it was seen to be so. */
enum wait_evidence {
    EVIDENCE_WANTS_MONITOR = 1 << 0, /* the JVM says that it is entering a monitor */
    EVIDENCE_ON_STREAM = 1 << 1,     /* its system call is on a socket, pipe or terminal */
    EVIDENCE_ON_FILE = 1 << 2,       /* its system call is on a file or block device */
    EVIDENCE_STOPPED = 1 << 3,       /* the kernel says that it is stopped, traced or frozen */
    EVIDENCE_NO_SYSCALL =
        1 << 4,                 /* it is in no system call, so its own frames did not ask to wait */
    EVIDENCE_IO_WAIT = 1 << 5,  /* the kernel counts it as waiting for I/O */
    EVIDENCE_IN_PAUSE = 1 << 6, /* a GC pause was under way */
};

struct wait_classifier;

/* For one profile, which may go on growing. NULL when memory is short. */
struct wait_classifier *wait_classifier_new(const struct profile *p);
/* Accepts NULL. */
void wait_classifier_free(struct wait_classifier *classifier);

/*
 * `evidence` is a set of enum wait_evidence. ACTIVITY_SAFEPOINT means that the JVM had stopped the
 * thread: the caller, who knows the pauses, can tell whether that was for the collector.
 */
enum activity wait_classify(struct wait_classifier *classifier, stack_id stack, unsigned evidence);

/*
 * Why a virtual thread left its carrier, from the stack in which it did. ACTIVITY_RUNQUEUE means
 * that it yielded, and so waited only for a carrier.
 */
enum activity wait_classify_unmount(struct wait_classifier *classifier, stack_id stack);

/* Whether a function of libjvm.so takes one of the JVM's internal locks. */
bool function_takes_jvm_lock(const char *name);
