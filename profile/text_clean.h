/* A profile's names as printable text (see common/text/printable.h). */
#pragma once

#include "profile/profile.h"

/* Interns the printable form of a text. Returns 0 when memory is short. */
string_id text_clean(struct profile *p, const char *text);
/* The printable form of a string, good as long as the profile. */
const char *text_of(struct profile *p, string_id id);
