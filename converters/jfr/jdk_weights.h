/* Corrects the weights of the JDK's samples, where they do not mean what they seem to. */
#pragma once

#include "profile/id_table.h"
#include "profile/profile.h"

/* What is known of one recording's allocation samples so far. A zeroed one is at its start. */
struct first_samples {
    struct key_set threads; /* the serials of those whose further samples hold no past */
    bool past_first_chunk;
    uint64_t dropped_bytes, kept_bytes;
};

/* The thread started during the recording. False when memory is short. */
MUST_CHECK bool first_samples_exempt(struct first_samples *f, uint64_t serial);
/*
 * A jdk.ObjectAllocationSample weighs all that its thread allocated since the one before, so a
 * thread's first holds its whole past (JDK-8307488). This cuts it to the weight of a typical
 * sample.
 */
void first_samples_correct(struct first_samples *f, struct profile *p, struct track *alloc);
/* Leaves it at its start. */
void first_samples_release(struct first_samples *f);

/*
 * The JDK samples no more than five threads in a period, and takes them in turn. Where it reached
 * that limit, this weighs a sample by the time since its thread's turn before, and a whole period
 * by no more than `cpus` could run, if that is not 0. True when it changed a weight.
 */
bool correct_for_thread_limit(struct profile *p, struct track *cpu, uint64_t cpus);

/* A jdk.CPULoad: shares of all the machine's CPUs, over the time since the one before. */
struct cpu_load {
    uint64_t time;
    double jvm_user, machine;
};

/* Whether the samples are of more threads than the JDK samples in a period. */
bool has_many_threads(struct profile *p, const struct event *events, size_t count);
/*
 * Comes after correct_for_thread_limit(). On a machine that is full, the JDK's sampler waits for
 * each thread to get a CPU, so its samples say nothing of time. Where there were many threads, and
 * the machine was full or the limit was reached, this shares the JVM's user time among the samples.
 * It sorts `loads`. True when it changed a weight.
 */
bool correct_by_load(struct profile *p, struct track *cpu, struct cpu_load *loads, size_t count,
                     uint64_t cpus);
