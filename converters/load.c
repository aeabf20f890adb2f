#include "converters/load.h"

#include "converters/input.h"
#include "converters/jfr/bytes.h"
#include "profile/merge.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

static int read_input(struct input *in, struct profile *p, struct error *err)
{
    int rc;
    if (input_want(in, sizeof JFR_MAGIC) && memcmp(in->data, JFR_MAGIC, sizeof JFR_MAGIC) == 0)
        rc = jfr_read(in, p, err);
    else if (in->size)
        rc = collapsed_read(in, p, err);
    else
        rc = error_say(err, -ENODATA, "%s is %s", in->name, in->damage ? in->damage : "empty");

    if (in->failure) {
        *err = *in->err;
        return in->failure;
    }
    if (rc == 0 && in->damage) {
        p->partial = true;
        profile_warn(p,
                     "%s: the gzip stream is %s at offset %" PRIu64 "; what came before was read.",
                     in->name, in->damage, in->packed_bytes);
    }
    return rc;
}

static int load(int fd, const char *name, bool growing, struct profile **out, struct error *err)
{
    struct error input_error;
    struct profile *p = profile_new();
    struct input *in = input_new(fd, name, &input_error);
    if (in)
        in->growing = growing;
    int rc = p && in ? read_input(in, p, err) : error_set(err, -ENOMEM, "cannot read %s", name);
    input_free(in);
    close(fd);
    if (rc < 0)
        profile_free(p);
    else
        *out = p;
    return rc;
}

int profile_load_fd(int fd, const char *name, struct profile **out, struct error *err)
{
    return load(fd, name, false, out, err);
}

int profile_load_growing(int fd, const char *name, struct profile **out, struct error *err)
{
    return load(fd, name, true, out, err);
}

static int load_path(const char *path, struct profile **out, struct error *err)
{
    bool piped = strcmp(path, "-") == 0;
    int fd = piped ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_set(err, -errno, "cannot open %s", path);
    return profile_load_fd(fd, piped ? "standard input" : path, out, err);
}

int profile_load(char *const *paths, size_t count, struct profile **out, struct error *err)
{
    struct profile *all = NULL;
    int rc = load_path(paths[0], &all, err);
    for (size_t i = 1; rc == 0 && i < count; i++) {
        struct profile *next = NULL;
        rc = load_path(paths[i], &next, err);
        if (rc == 0)
            rc = profile_merge_all(all, next, err);
        profile_free(next);
    }
    if (rc < 0)
        profile_free(all);
    else
        *out = all;
    return rc;
}
