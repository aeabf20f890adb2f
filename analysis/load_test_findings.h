/* The findings about a load generator's results (--requests). */
#pragma once

#include "analysis/wording.h"

void say_requests(struct wording *w, const struct request_log *log);
