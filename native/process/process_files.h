/* Reading files that belong to someone else. */
#pragma once

#include "common/base.h"

/* A path that names what a descriptor has open, for the calls that take only paths. */
struct fd_path {
    char text[32];
};
struct fd_path fd_path(int fd);

/* The most that file_read_whole reads: a million mappings fit. */
#define WHOLE_FILE_LIMIT ((size_t)256 << 20)

/*
 * Reads `limit` bytes at most from `fd`, and closes it; a negative `fd` is a failed open. Returns
 * them with a NUL after, for the caller to free, or NULL with errno set. `size` may be NULL.
 */
char *file_read_whole(int fd, size_t limit, size_t *size);
/* The same, for a file of the kernel's. `folder_fd` may be AT_FDCWD. */
char *file_read_at(int folder_fd, const char *name);
/* The number with which such a file begins. `otherwise` when it is missing, or says "max". */
int64_t file_read_number(int folder_fd, const char *name, int64_t otherwise);

/* Opens a path as if `root_fd` were the root, following no link out of it. An fd or -errno. */
MUST_CHECK int file_open_in_root(int root_fd, const char *path, int flags);
/* Opens to read what an O_PATH descriptor names, if it is a regular file. Closes `path_fd`. */
MUST_CHECK int process_reopen_regular(int path_fd);
/* What openat2 does with RESOLVE_IN_ROOT, where that call is missing. An O_PATH fd or -errno. */
MUST_CHECK int file_walk_in_root(int root_fd, const char *path);
