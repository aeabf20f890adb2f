/* What the user has said of the program's frames, with --app, --idle and --busy. */
#pragma once

#include "common/options/options.h"
#include "profile/profile.h"

/* Each of the three options that was given replaces what the profile has. */
void hints_take(struct profile *p, const struct report_options *options);
/*
 * Whether one of a hint's patterns matches a method, or names its class or a package around it.
 * A class's package may be left out. With no `method`, `owner` is the whole name.
 */
bool hint_matches(const struct profile *p, enum hint hint, const char *owner, const char *method);
