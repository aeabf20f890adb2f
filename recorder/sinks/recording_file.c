#include "recorder/sinks/recording_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

size_t recording_file_events(const struct recording_file *file)
{
    size_t count = 0;
    for (size_t i = 0; i < file->profile->track_count; i++)
        count += file->profile->tracks[i].events.count;
    return count;
}

int recording_file_chunk(struct recording_file *file, bool last, bool forget, struct error *err)
{
    FILE *stream = output_file_begin(file->output, err);
    if (!stream)
        return -EIO;
    int rc = file->writer ? 0 : jfr_writer_new(stream, &file->writer, err);
    if (rc == 0)
        rc = jfr_writer_chunk(file->writer, file->profile, last, forget, err);
    rc = output_file_commit(file->output, rc, err);
    file->on_disk |= rc == 0;
    file->forgot |= rc == 0 && forget;
    return rc;
}

int recording_file_finish(struct recording_file *file, const struct options *options,
                          struct error *err)
{
    if (options_format(options) == OUTPUT_JFR)
        return recording_file_chunk(file, true, false, err);
    int rc = output_file_write(file->output, file->profile, options, err);
    file->on_disk = rc == 0;
    return rc;
}

/* Writes all of `p` as JFR. The descriptor stays the caller's. */
static int write_whole(struct profile *p, int fd, struct error *err)
{
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    FILE *stream = copy < 0 ? NULL : fdopen(copy, "w");
    if (!stream) {
        int rc = error_set(err, -errno, "cannot copy the recording");
        if (copy >= 0)
            close(copy);
        return rc;
    }
    struct jfr_writer *writer = NULL;
    int rc = jfr_writer_new(stream, &writer, err);
    if (rc == 0)
        rc = jfr_writer_chunk(writer, p, true, false, err);
    jfr_writer_free(writer);
    if (fclose(stream) != 0 && rc == 0)
        rc = error_set(err, -errno, "cannot copy the recording");
    return rc;
}

/* The new file is for its owner alone, since the user did not choose its place. */
static bool save_in(const char *folder, struct profile *p, char path[PATH_MAX])
{
    if (!folder || !*folder ||
        snprintf(path, PATH_MAX, "%s/everytick-%u-XXXXXX.jfr", folder, p->pid) >= PATH_MAX)
        return false;
    int fd = mkostemps(path, (int)strlen(".jfr"), O_CLOEXEC);
    if (fd < 0)
        return false;
    struct error ignored;
    bool saved = write_whole(p, fd, &ignored) == 0;
    close(fd);
    if (!saved)
        unlink(path);
    return saved;
}

void recording_file_rescue(struct recording_file *file, const char *what, struct error *err)
{
    if (file->on_disk && output_file_is_regular(file->output))
        error_say(err, 0, "%s\nIt keeps the chunks that were finished.", err->message);
    if (file->forgot)
        what = "What it lacks";

    const char *folders[] = { getenv("TMPDIR"), "/var/tmp", "/tmp", "/dev/shm", "." };
    char path[PATH_MAX];
    for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
        if (save_in(folders[i], file->profile, path)) {
            error_say(err, 0, "%s\n%s is saved in %s, which 'everytick convert' reads.",
                      err->message, what, path);
            return;
        }
    }
    error_say(err, 0, "%s\n%s is lost, since no temporary folder has room either.", err->message,
              what);
}

int recording_file_snapshot(struct recording_file *file, struct error *err)
{
    if (file->forgot && output_file_is_regular(file->output))
        return output_file_reopen(file->output, err);

    int fd = memfd_create("everytick-dump", MFD_CLOEXEC);
    if (fd < 0)
        return error_set(err, -errno, "cannot copy the recording");
    int rc = write_whole(file->profile, fd, err);
    if (rc == 0 && lseek(fd, 0, SEEK_SET) < 0)
        rc = error_set(err, -errno, "cannot copy the recording");
    if (rc < 0)
        close(fd);
    return rc < 0 ? rc : fd;
}

void recording_file_close(struct recording_file *file)
{
    jfr_writer_free(file->writer);
    output_file_free(file->output);
    profile_free(file->profile);
    *file = (struct recording_file){ 0 };
}
