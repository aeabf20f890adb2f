#include "recorder/cli/drive.h"

#include "jvm/attach/attach.h"
#include "profile/amount.h"
#include "recorder/cli/commands.h"
#include "recorder/cli/progress.h"
#include "recorder/cli/target.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

static volatile sig_atomic_t interruptions;

static void on_interrupt(int number)
{
    if (++interruptions >= 3) {
        (void)signal(number, SIG_DFL);
        (void)raise(number);
    }
}

void drive_catch_signals(void)
{
    struct sigaction action = { .sa_handler = on_interrupt, .sa_flags = SA_RESTART };
    struct sigaction hangup;
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* nohup */
        sigaction(SIGHUP, &action, NULL);
    (void)signal(SIGPIPE, SIG_IGN);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

bool drive_interrupted(void)
{
    return interruptions > 0;
}

static void show_new_warnings(struct drive *drive)
{
    const struct profile *p = drive->recording.file.profile;
    for (size_t i = 0; i < p->warnings.count; i++) {
        const char *text = profile_text(p, p->warnings.items[i]);
        uint64_t hash = 0;
        for (const char *c = text; *c; c++)
            hash = hash_mix(hash, (unsigned char)*c);
        size_t at = 0;
        while (at < drive->warned_count && drive->warned[at] != hash)
            at++;
        if (at < drive->warned_count || at == ARRAY_SIZE(drive->warned))
            continue;
        drive->warned[drive->warned_count++] = hash;
        command_say("warning: %s", text);
        if (drive->warned_count == ARRAY_SIZE(drive->warned))
            command_say("further warnings are only in the output");
    }
}

/* What is better known now than at the end, when the report is made. */
static void warn_of_options(const struct options *options)
{
    const char *requests = options->report.requests;
    if (options_format(options) == OUTPUT_JFR && options_shape_report(options))
        command_say("warning: a JFR recording keeps every sample as it is; give the options for "
                    "the report to 'everytick convert'");
    else if (requests && access(requests, R_OK) != 0)
        command_say("warning: cannot read %s yet; it must be there when the recording ends",
                    requests);
}

static int start(struct drive *drive, int agent_fd, struct error *err)
{
    if (drive_interrupted()) {
        close(agent_fd);
        return error_say(err, -EINTR, "interrupted before the recording began");
    }
    struct jvm_description jvm;
    jvm_describe(&drive->jvm, &jvm);
    (void)snprintf(drive->name, sizeof drive->name, "%s", jvm.main_class);
    struct recording *r = &drive->recording;
    r->keeps_events = drive->explains && !r->options->loop_ns;
    int rc = recording_start(r, &drive->jvm, drive->name, agent_fd, err);
    if (rc == 0) {
        warn_of_options(r->options);
        show_new_warnings(drive);
    }
    return rc;
}

int drive_attach(struct drive *drive, struct error *err)
{
    char library[PATH_MAX];
    int rc = target_agent_library(library, err);
    if (rc < 0)
        return rc;
    if (drive->shows_progress)
        progress_show("Attaching to process %d", drive->jvm.pid);
    int agent_fd = attach_agent(&drive->jvm, library, err);
    return agent_fd < 0 ? agent_fd : start(drive, agent_fd, err);
}

int drive_accept(struct drive *drive, int agent_fd, struct error *err)
{
    /* With no limit: a VM that touches a large heap first can take minutes. */
    struct pollfd agent = { .fd = agent_fd, .events = POLLIN };
    while (!drive_interrupted() && poll(&agent, 1, 200) <= 0)
        continue;
    return start(drive, agent_fd, err);
}

struct clock_text {
    char text[32];
};

/* "0:07", "1:02:30" */
static struct clock_text clock_text(uint64_t ns)
{
    struct clock_text out;
    unsigned long s = ns / NS_PER_S;
    if (s < 3600)
        (void)snprintf(out.text, sizeof out.text, "%lu:%02lu", s / 60, s % 60);
    else
        (void)snprintf(out.text, sizeof out.text, "%lu:%02lu:%02lu", s / 3600, s / 60 % 60, s % 60);
    return out;
}

/* "Shop (4242): 0:07 of 0:30, 1,203 samples" */
static void describe_progress(const struct drive *drive, struct error *out)
{
    const struct recording *r = &drive->recording;
    uint64_t duration = r->options->duration_ns;
    error_say(out, 0, "%.30s (%u): %s%s%s, %s samples",
              *drive->name ? target_short_name(drive->name) : "JVM", r->pid,
              clock_text(monotonic_ns() - r->started).text, duration ? " of " : "",
              duration ? clock_text(duration + NS_PER_S - 1).text : "",
              amount(session_samples(r->session), UNIT_SAMPLES).text);
}

static void answer_status(const struct drive *drive, int client)
{
    const struct profile *p = drive->recording.file.profile;
    struct control_reply reply = { .status = STATUS_DONE };
    struct error *text = &reply.text;
    describe_progress(drive, text);
    error_say(text, 0, "Recording %s\n  events:  ", text->message);
    for (size_t i = 0; i < p->track_count; i++)
        error_say(text, 0, "%s%s %s (%s)", text->message, i ? "," : "",
                  profile_text(p, p->tracks[i].name), profile_text(p, p->tracks[i].engine));
    error_say(text, 0, "%s\n  output:   %s\n  recorder: process %d", text->message,
              drive->spooled ? "kept for 'everytick stop'"
                             : output_file_name(drive->recording.file.output),
              getpid());
    control_answer(client, &reply, -1);
}

/* Answers status and dump. Returns the client that asks to stop, or -1. */
static int serve(struct drive *drive, enum control_request *request)
{
    int client = control_accept(&drive->control, request);
    if (client < 0 || *request == CONTROL_STOP || *request == CONTROL_STOP_AND_DUMP)
        return client;
    if (*request == CONTROL_STATUS) {
        answer_status(drive, client);
    } else {
        struct control_reply reply = { 0 };
        int fd = recording_snapshot(&drive->recording, &reply.text);
        reply.status = fd < 0 ? STATUS_FAILED : STATUS_DONE;
        control_answer(client, &reply, fd);
    }
    return -1;
}

/* Returns the client that asked to stop, or -1. */
static int record(struct drive *drive, enum control_request *request)
{
    struct recording *r = &drive->recording;
    int stopper = -1;
    while (stopper < 0 && !drive_interrupted() && recording_step(r)) {
        show_new_warnings(drive);
        if (drive->shows_progress) {
            struct error line;
            describe_progress(drive, &line);
            progress_show("Recording %s. Ctrl-C ends it.", line.message);
        }
        stopper = serve(drive, request);
    }
    progress_clear();
    return stopper;
}

/* Leaves `out` empty when there is nothing to tell. */
static void describe_result(const struct drive *drive, uint64_t length, uint64_t samples,
                            struct error *out)
{
    const struct recording *r = &drive->recording;
    out->message[0] = '\0';
    if (drive->spooled || r->options->quiet || !output_file_is_regular(r->file.output))
        return;
    error_say(out, 0, "wrote %s: %s samples in %s%s", output_file_name(r->file.output),
              amount(samples, UNIT_SAMPLES).text, amount(length, UNIT_NS).text,
              r->state == SESSION_JVM_EXITED ? ", until the JVM exited" : "");
    if (r->files_written > 1)
        error_say(out, 0, "wrote %zu files, with %s samples in %s; the last is %s",
                  r->files_written, amount(samples, UNIT_SAMPLES).text,
                  amount(length, UNIT_NS).text, output_file_name(r->file.output));
}

/* Only beside a file: what went to standard output is being read, or piped on. */
static void explain(const struct recording *r)
{
    if (r->options->quiet || r->options->loop_ns || !output_file_is_regular(r->file.output))
        return;
    if (r->file.forgot)
        command_say("'everytick explain %s' says where the time went",
                    output_file_name(r->file.output));
    else
        command_explain_briefly(r->file.profile, r->options);
}

/* Whoever is answered may start the next recording at once, so the socket and JVM go first. */
static void hand_over(struct drive *drive, int stopper, enum control_request request,
                      struct control_reply *reply)
{
    if (stopper < 0 && reply->status == STATUS_FAILED && drive->control.folder_fd >= 0)
        control_leave_note(&drive->control, &reply->text);
    control_close(&drive->control);
    recording_release(&drive->recording);
    if (stopper < 0)
        return;
    int fd = -1;
    if (drive->spooled || request == CONTROL_STOP_AND_DUMP) {
        struct error err;
        fd = recording_file_snapshot(&drive->recording.file, &err);
        if (fd < 0 && reply->status != STATUS_FAILED)
            *reply = (struct control_reply){ .status = STATUS_FAILED, .text = err };
    }
    control_answer(stopper, reply, fd);
}

int drive_to_end(struct drive *drive)
{
    struct recording *r = &drive->recording;
    enum control_request request = CONTROL_STOP;
    int stopper = record(drive, &request);
    uint64_t length = monotonic_ns() - r->started;

    struct control_reply reply = { .status = STATUS_FAILED };
    int rc = recording_finish(r, &reply.text);
    if (rc == 0 || rc == -EPIPE)
        reply.status = r->file.profile->partial ? STATUS_PARTIAL : STATUS_DONE;
    if (rc == 0)
        describe_result(drive, length, r->samples, &reply.text);
    show_new_warnings(drive);
    if (reply.text.message[0] && rc != -EPIPE)
        command_say("%s", reply.text.message);
    hand_over(drive, stopper, request, &reply);
    if (rc == 0 && drive->explains)
        explain(r);
    return reply.status;
}

void drive_close(struct drive *drive)
{
    recording_close(&drive->recording);
    process_close(&drive->jvm);
    control_close(&drive->control);
}
