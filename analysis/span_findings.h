/* The findings about the methods that --span timed. */
#pragma once

#include "analysis/wording.h"

/* False when no timed method was called, and nothing was said. */
bool say_spans(struct wording *w);
