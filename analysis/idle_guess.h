/*
 * Recognises idle threads by their behaviour, in programs that profile/rules has no rule for.
 * These guesses only keep waits out of the threads' time. No request or timed call is judged by
 * them.
 */
#pragma once

#include "analysis/evidence.h"

struct idle_guesses;

/* From the whole recording, whatever the view. NULL when memory is short. */
struct idle_guesses *idle_guesses_new(const struct evidence *e);
/* Accepts NULL. */
void idle_guesses_free(struct idle_guesses *guesses);

/* As event_idle_kind, or else the guess: "a wait that never ends". The text is static. */
const char *guess_idle_kind(const struct idle_guesses *guesses, const struct event *event);

/* Whether this is the thread that runs the program's main method. */
bool is_main_thread(const struct profile *p, thread_id thread);
