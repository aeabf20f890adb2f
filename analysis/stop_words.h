/* The JVM's own stops in words: what each is called, who is at fault, and the verdict on GC. */
#pragma once

#include "analysis/behind_words.h"

/* Begins a finding: "Waiting for a safepoint to begin". */
const char *stop_title(enum stop_kind kind);
/* For a request's sentence: "waited" 4.6 s "in allocation stalls". */
struct action stop_action(const struct stop *stop);
/* Adds the sentences that say what lay behind a stop, and returns `finding` with that evidence. */
struct finding say_stop_details(struct wording *w, uint32_t number, struct finding finding);
/* Ends a FINDING_VERDICT. `noun` is "call" or "request". */
void say_verdict(struct wording *w, const struct gc_overlap *gc, uint64_t p99_ns, const char *noun);
