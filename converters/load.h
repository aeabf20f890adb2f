/* Reading profiles: JFR or collapsed stacks, plain or in gzip, told apart by their content. */
#pragma once

#include "profile/profile.h"

/*
 * Reads the files, of which "-" is standard input, and merges them. What is intact of a cut-off or
 * damaged file is kept, with a warning and `partial` set. On success the caller owns *out.
 */
MUST_CHECK int profile_load(char *const *paths, size_t count, struct profile **out,
                            struct error *err);
/* The same for one open file, which it closes. `name` stands for it in messages. */
MUST_CHECK int profile_load_fd(int fd, const char *name, struct profile **out, struct error *err);
/* The same for a recording that still runs, which is not partial for lack of its last chunk. */
MUST_CHECK int profile_load_growing(int fd, const char *name, struct profile **out,
                                    struct error *err);
