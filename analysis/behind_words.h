/* What a thread did, and what was behind its wait, in words. */
#pragma once

#include "analysis/behind.h"
#include "analysis/wording.h"

/* A sentence can put a time between the two: "waited" 4.6 s "for a lock". */
struct action {
    const char *verb;
    const char *object; /* may be empty */
};

/* From the library below the stack's site where that tells, and otherwise from the cause. */
struct action action_in(const struct wording *w, enum cause cause, stack_id stack,
                        enum basis basis);
/* Adds " for a database query at 10.0.0.5:5432". `subject` may have no name. */
void say_object(struct wording *w, struct action action, struct subject_time subject);

/*
 * Adds a sentence for each of the few that matter of a wait of `whole_ns`. `ahead` begins one
 * about a queue: "The workers were busy with". Returns the first one told, or NULL.
 */
const struct behind *say_behind(struct wording *w, const struct behind_list *list,
                                uint64_t whole_ns, const char *ahead, enum basis basis);
/* Puts what say_behind returned among a finding's evidence. */
struct finding with_behind(struct finding finding, const struct behind *told);
