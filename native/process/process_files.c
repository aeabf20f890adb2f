#include "native/process/process_files.h"

#include "common/array.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MAX_LINKS = 40, /* MAXSYMLINKS, in the kernel's include/linux/namei.h */
    MAX_FOLDER_DEPTH = 128,
    READ_STEP = 16384
};

struct fd_path fd_path(int fd)
{
    struct fd_path path;
    (void)snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", fd);
    return path;
}

char *file_read_whole(int fd, size_t limit, size_t *size)
{
    if (fd < 0)
        return NULL;
    ARRAY_OF(char) text = { 0 };
    int failure = 0;
    for (;;) {
        if (!ARRAY_RESERVE(text, text.count + READ_STEP + 1)) {
            failure = ENOMEM;
            break;
        }
        size_t room = min_u64(text.capacity - 1, limit) - text.count;
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, text.items + text.count, room));
        if (got <= 0) {
            failure = got < 0 ? errno : 0;
            break;
        }
        text.count += (size_t)got;
    }
    close(fd);
    if (failure || !text.items) {
        free(text.items);
        errno = failure;
        return NULL;
    }
    text.items[text.count] = '\0';
    if (size)
        *size = text.count;
    return text.items;
}

char *file_read_at(int folder_fd, const char *name)
{
    return file_read_whole(openat(folder_fd, name, O_RDONLY | O_CLOEXEC), WHOLE_FILE_LIMIT, NULL);
}

int64_t file_read_number(int folder_fd, const char *name, int64_t otherwise)
{
    char *text = file_read_at(folder_fd, name);
    char *end = text;
    int64_t number = text ? strtoll(text, &end, 10) : 0;
    bool found = end != text;
    free(text);
    return found ? number : otherwise;
}

/* The folders entered so far, so that ".." never asks the kernel for a parent. */
struct walk {
    int fds[MAX_FOLDER_DEPTH]; /* the first is the root, which is borrowed */
    size_t top;
    int links;
    char rest[PATH_MAX];
};

static void walk_back_to(struct walk *walk, size_t top)
{
    while (walk->top > top)
        close(walk->fds[walk->top--]);
}

static int walk_follow(struct walk *walk, int link_fd)
{
    char path[PATH_MAX];
    ssize_t length = readlinkat(link_fd, "", path, sizeof path);
    if (length <= 0)
        return -ENOENT;
    if (++walk->links > MAX_LINKS)
        return -ELOOP;
    size_t rest = strlen(walk->rest) + 1;
    if ((size_t)length + rest > sizeof path)
        return -ENAMETOOLONG;
    memmove(walk->rest + length, walk->rest, rest);
    memcpy(walk->rest, path, (size_t)length);
    if (path[0] == '/')
        walk_back_to(walk, 0);
    return 0;
}

static int walk_enter(struct walk *walk, const char *name)
{
    if (strcmp(name, "..") == 0) {
        walk_back_to(walk, walk->top > 0 ? walk->top - 1 : 0);
        return 0;
    }
    if (name[0] == '\0' || strcmp(name, ".") == 0)
        return 0;
    if (walk->top + 1 == MAX_FOLDER_DEPTH)
        return -ENAMETOOLONG;
    int fd = openat(walk->fds[walk->top], name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return -errno;
    struct stat status;
    if (fstat(fd, &status) == 0 && !S_ISLNK(status.st_mode)) {
        walk->fds[++walk->top] = fd;
        return 0;
    }
    int rc = walk_follow(walk, fd);
    close(fd);
    return rc;
}

int file_walk_in_root(int root_fd, const char *path)
{
    struct walk walk = { .fds = { root_fd } };
    if (snprintf(walk.rest, sizeof walk.rest, "%s", path) >= (int)sizeof walk.rest)
        return -ENAMETOOLONG;
    int rc = 0;
    while (rc == 0 && walk.rest[0]) {
        char name[PATH_MAX];
        const char *start = walk.rest + strspn(walk.rest, "/");
        size_t length = strcspn(start, "/");
        memcpy(name, start, length);
        name[length] = '\0';
        memmove(walk.rest, start + length, strlen(start + length) + 1);
        rc = walk_enter(&walk, name);
    }
    if (rc == 0) {
        rc = fcntl(walk.fds[walk.top], F_DUPFD_CLOEXEC, 0);
        rc = rc < 0 ? -errno : rc;
    }
    walk_back_to(&walk, 0);
    return rc;
}

static int reopen(int path_fd, int flags)
{
    int fd = open(fd_path(path_fd).text, flags | O_CLOEXEC);
    fd = fd < 0 ? -errno : fd;
    close(path_fd);
    return fd;
}

int file_open_in_root(int root_fd, const char *path, int flags)
{
    struct open_how how = { .flags = (uint64_t)(flags | O_CLOEXEC),
                            .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
    int fd = (int)syscall(SYS_openat2, root_fd, path, &how, sizeof how);
    if (fd >= 0)
        return fd;
    /* Linux before 5.6, a seccomp filter that predates the call, or a rename elsewhere. */
    if (errno != ENOSYS && errno != EPERM && errno != EAGAIN)
        return -errno;
    fd = file_walk_in_root(root_fd, path);
    return fd < 0 ? fd : reopen(fd, flags);
}

int process_reopen_regular(int path_fd)
{
    struct stat status;
    /* O_NONBLOCK: a lease that the owner holds on the file must not make us wait. */
    if (fstat(path_fd, &status) == 0 && S_ISREG(status.st_mode))
        return reopen(path_fd, O_RDONLY | O_NONBLOCK);
    close(path_fd);
    return -EINVAL;
}
