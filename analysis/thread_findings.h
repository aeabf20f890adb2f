/* The findings about all threads' time, for a recording with no timed method. */
#pragma once

#include "analysis/wording.h"

void say_threads(struct wording *w);
