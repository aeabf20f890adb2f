/* The findings about the collector's pauses, and the code that allocates. */
#pragma once

#include "analysis/wording.h"

/* Call it after the topics that can blame the collector. */
void say_pauses(struct wording *w);
