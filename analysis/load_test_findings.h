/* The findings about a load generator's results (--requests). */
#pragma once

#include "analysis/wording.h"

/* Says so if the load generator waited far longer than anything that the recording timed. */
void say_latency_outside(struct wording *w);
void say_requests(struct wording *w, const struct request_log *log);
