/* The sentences that tell of one culprit of the served requests. */
#pragma once

#include "analysis/wording.h"

/* Each adds the text to the finding under way, and returns its evidence, for say_done. */
struct finding say_culprit(struct wording *w, const struct culprit *culprit);
struct finding say_stuck(struct wording *w, const struct stuck *stuck);
