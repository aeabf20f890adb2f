#include "recorder/sinks/loop_sink.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct loop_sink {
    const struct options *options;
    uint32_t pid;
    struct file_sink *file;
    struct loop_state state;
    ARRAY_OF(char *) kept; /* for --keep: the files on disk, oldest first */
};

int loop_sink_new(const struct options *options, uint32_t pid, struct loop_sink **out,
                  struct error *err)
{
    struct loop_sink *sink = calloc(1, sizeof *sink);
    if (!sink || !(sink->file = file_sink_new(options, pid))) {
        free(sink);
        return error_set(err, -ENOMEM, "cannot open the output");
    }
    sink->options = options;
    sink->pid = pid;
    sink->state.file = *file_sink_state(sink->file);
    int rc = sink->state.file.failure;
    if (rc < 0) {
        *err = sink->state.file.error;
        loop_sink_free(sink);
    } else {
        *out = sink;
    }
    return rc;
}

void loop_sink_free(struct loop_sink *sink)
{
    if (!sink)
        return;
    file_sink_free(sink->file);
    for (size_t i = 0; i < sink->kept.count; i++)
        free(sink->kept.items[i]);
    free((void *)sink->kept.items);
    free(sink);
}

const struct loop_state *loop_sink_state(const struct loop_sink *sink)
{
    return &sink->state;
}

struct file_sink *loop_sink_file(struct loop_sink *sink)
{
    return sink->file;
}

/*
 * Counts a file that has just appeared. Only files of this recording are ever removed, and none for
 * the short one that follows a failure.
 */
static void note_new_file(struct loop_sink *sink, const struct file_state *file)
{
    sink->state.files_written++;
    if (!sink->options->keep || !file->is_regular || sink->state.file.failure)
        return;
    char *name = strdup(file->name);
    if (!name || !ARRAY_PUSH(sink->kept, name)) {
        free(name);
        sink->state.file.is_full = true;
    } else if (sink->kept.count > sink->options->keep) {
        unlink(sink->kept.items[0]);
        free(sink->kept.items[0]);
        memmove((void *)sink->kept.items, (void *)(sink->kept.items + 1),
                --sink->kept.count * sizeof *sink->kept.items);
    }
}

/* Takes up the current file's state. The first failure stays, and so does what is not replaced. */
static void follow_file(struct loop_sink *sink)
{
    struct file_state *state = &sink->state.file;
    struct file_state now = *file_sink_state(sink->file);
    if (state->failure) {
        now.failure = state->failure;
        now.error = state->error;
    }
    now.warning = now.warning.message[0] ? now.warning : state->warning;
    now.remark = now.remark.message[0] ? now.remark : state->remark;
    now.lost_part |= state->lost_part;
    *state = now;
}

/* Without memory for the next file, the current one goes on, and the recording is told to end. */
static struct file_sink *open_next(struct loop_sink *sink)
{
    struct file_sink *next = file_sink_new(sink->options, sink->pid);
    if (!next && !sink->state.file.failure)
        sink->state.file.failure =
            error_set(&sink->state.file.error, -ENOMEM, "cannot start the next file");
    return next;
}

void loop_sink_take(struct loop_sink *sink, const struct profile *chunk, enum chunk_end end)
{
    const struct file_state *file = file_sink_state(sink->file);
    bool was_on_disk = file->on_disk;
    file_sink_take(sink->file, chunk, end != END_OF_CHUNK);
    follow_file(sink);
    if (file->on_disk && !was_on_disk)
        note_new_file(sink, file);
    if (end == END_OF_CHUNK)
        return;

    /* A reader that has closed its pipe has seen enough. */
    if (file->failure && file->failure != -EPIPE)
        file_sink_rescue(sink->file,
                         end == END_OF_FILE       ? "That file's part"
                         : sink->options->loop_ns ? "The last part"
                                                  : "The whole recording",
                         &sink->state.file.error);
    struct file_sink *next = end == END_OF_FILE ? open_next(sink) : NULL;
    if (next) {
        file_sink_free(sink->file);
        sink->file = next;
        follow_file(sink);
        malloc_trim(0);
    }
}
