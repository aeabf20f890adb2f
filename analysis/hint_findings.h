#pragma once

#include "analysis/wording.h"

/* A note for each of --app, --idle and --busy that was given in vain, as after a typing error. */
void say_unmatched_hints(struct wording *w);
