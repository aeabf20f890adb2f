/* Gives a wait its cause, by the shared rules, from its stack and from what else was seen of it. */
#pragma once

#include "recorder/ingest/pauses.h"
#include "recorder/ingest/pins.h"
#include "recorder/ingest/stacks.h"

struct wait_explainer;

/* The arguments must outlive it. NULL when memory is short. */
struct wait_explainer *wait_explainer_new(struct open_chunk *chunk, const struct pause_log *pauses,
                                          struct pins *pins);
/* Accepts NULL. */
void wait_explainer_free(struct wait_explainer *e);

/*
 * Sets the wait's activity. Where the thread was stopped, by the JVM or from outside, its stack
 * becomes the Java part of `taken` under a mark that says so. `kernel_flags` may be 0.
 */
void explain_wait(struct wait_explainer *e, const struct taken_stack *taken, unsigned kernel_flags,
                  struct event *wait);
/* Why a virtual thread that is frozen in this stack left its carrier. */
enum activity explain_unmount(struct wait_explainer *e, stack_id stack);
/* Tells the kernel's side whether a thread that sleeps with this stack waits for work. */
void note_sleep(struct wait_explainer *e, const struct taken_stack *taken);
