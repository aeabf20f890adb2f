/* The findings about served requests, with which an explanation begins. */
#pragma once

#include "analysis/wording.h"

/* False when there was no request, and nothing was said. */
bool say_served(struct wording *w);
