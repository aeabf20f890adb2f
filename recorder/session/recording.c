#include "recorder/session/recording.h"

#include "native/process/privileges.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_KEPT_EVENTS = 1000000
};

static int open_output(struct recording *r, struct error *err)
{
    return output_file_open(r->options->file, options_format(r->options), r->pid, &r->file.output,
                            err);
}

int recording_open(struct recording *r, const struct options *options, uint32_t pid,
                   struct error *err)
{
    *r = (struct recording){ .options = options, .pid = pid, .file.profile = profile_new() };
    if (!r->file.profile)
        return error_set(err, -ENOMEM, "cannot start a recording");
    int rc = session_check(options, err);
    return rc < 0 ? rc : open_output(r, err);
}

int recording_start(struct recording *r, const struct process *jvm, const char *name, int agent_fd,
                    struct error *err)
{
    struct profile *p = r->file.profile;
    p->pid = r->pid;
    p->command = profile_string(p, name);
    int rc = session_start(r->options, jvm, agent_fd, p, &r->session, err);
    struct error kept;
    if (rc == 0 && privileges_drop(&kept) < 0)
        profile_warn(p, "%s", kept.message);
    r->started = rc == 0 ? session_began(r->session) : monotonic_ns();
    r->next_chunk = r->started + CHUNK_SECONDS * NS_PER_S;
    r->next_file = r->started + r->options->loop_ns;
    return rc;
}

/* Counts a file that has just appeared. Only files of this recording are ever removed. */
static void note_new_file(struct recording *r)
{
    r->files_written++;
    if (!r->options->keep || !output_file_is_regular(r->file.output))
        return;
    char *name = strdup(output_file_name(r->file.output));
    if (!name || !ARRAY_PUSH(r->kept, name)) {
        free(name);
        r->file.profile->out_of_memory = true;
    } else if (r->kept.count > r->options->keep) {
        unlink(r->kept.items[0]);
        free(r->kept.items[0]);
        memmove(r->kept.items, r->kept.items + 1, --r->kept.count * sizeof *r->kept.items);
    }
}

static void write_file(struct recording *r, bool last)
{
    bool was_on_disk = r->file.on_disk;
    bool forget =
        !r->keeps_events || r->file.forgot || recording_file_events(&r->file) > MAX_KEPT_EVENTS;
    r->write_failure = last ? recording_file_finish(&r->file, r->options, &r->failure)
                            : recording_file_chunk(&r->file, false, forget, &r->failure);
    if (r->file.on_disk && !was_on_disk)
        note_new_file(r);
    r->next_chunk = monotonic_ns() + CHUNK_SECONDS * NS_PER_S;
}

static void rotate(struct recording *r, uint64_t now)
{
    r->next_file = now + r->options->loop_ns - (now - r->started) % r->options->loop_ns;
    struct profile *next = profile_new();
    if (!next) {
        r->write_failure = error_set(&r->failure, -ENOMEM, "cannot start the next file");
        return;
    }
    next->pid = r->pid;
    next->command = profile_string(next, profile_text(r->file.profile, r->file.profile->command));
    session_rotate(r->session, next);

    write_file(r, true);
    if (r->write_failure)
        recording_file_rescue(&r->file, "That file's part", &r->failure);
    recording_file_close(&r->file);
    malloc_trim(0);
    r->file.profile = next;
    if (!r->write_failure)
        r->write_failure = open_output(r, &r->failure);
}

static bool memory_is_full(struct recording *r)
{
    if (recording_file_events(&r->file) < MAX_EVENTS_IN_MEMORY && !r->file.profile->out_of_memory)
        return false;
    profile_warn(r->file.profile, "the recording ended early, because it filled the memory set "
                                  "aside for it; record into a .jfr file, or use --loop");
    r->file.profile->partial = true;
    return true;
}

bool recording_step(struct recording *r)
{
    if (r->write_failure)
        return false;
    uint64_t duration = r->options->duration_ns;
    r->state = session_poll(r->session, duration ? r->started + duration : UINT64_MAX);
    uint64_t now = monotonic_ns();
    if (r->state != SESSION_RECORDING || (duration && now - r->started >= duration) ||
        memory_is_full(r))
        return false;

    if (r->options->loop_ns && now >= r->next_file) {
        rotate(r, now);
    } else if (options_format(r->options) == OUTPUT_JFR && now >= r->next_chunk) {
        session_sync(r->session, SESSION_FLUSH);
        write_file(r, false);
    }
    return !r->write_failure;
}

int recording_snapshot(struct recording *r, struct error *err)
{
    session_sync(r->session, SESSION_DUMP);
    if (r->file.forgot)
        write_file(r, false);
    if (r->write_failure)
        return error_say(err, r->write_failure, "%s", r->failure.message);
    return recording_file_snapshot(&r->file, err);
}

int recording_finish(struct recording *r, struct error *err)
{
    r->state = session_stop(r->session);
    r->samples = session_samples(r->session);
    if (!r->write_failure)
        write_file(r, true);
    /* A reader that has closed its pipe has seen enough. */
    if (r->write_failure && r->write_failure != -EPIPE)
        recording_file_rescue(
            &r->file, r->options->loop_ns ? "The last part" : "The whole recording", &r->failure);
    *err = r->failure;
    return r->write_failure;
}

void recording_release(struct recording *r)
{
    session_free(r->session);
    r->session = NULL;
}

void recording_close(struct recording *r)
{
    recording_release(r);
    recording_file_close(&r->file);
    for (size_t i = 0; i < r->kept.count; i++)
        free(r->kept.items[i]);
    free(r->kept.items);
    *r = (struct recording){ 0 };
}
