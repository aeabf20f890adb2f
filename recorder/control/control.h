/*
 * How dump, stop and status reach a detached recorder. Each user has a folder that nobody else can
 * enter, /tmp/everytick-recordings-UID, which holds for each recorded process:
 *
 *     PID.sock   while the recorder runs
 *     PID.jfr    a recording that was given no file, until `stop` collects it
 *     PID.txt    why a recording failed while nobody was listening
 *
 * Both ends check their peer too. The recorder only hands over JFR; the client writes the report.
 */
#pragma once

#include "native/process/process.h"

#include <limits.h>

enum control_request {
    CONTROL_STATUS = 1,
    CONTROL_DUMP,
    CONTROL_STOP,
    CONTROL_STOP_AND_DUMP,
};

struct control_reply {
    int32_t status; /* enum exit_status */
    struct error text;
};

struct control {
    int folder_fd; /* -1 when closed */
    int listen_fd; /* -1 in a client */
    uid_t owner;
    pid_t pid;                 /* as the files are named */
    char folder[PATH_MAX / 2]; /* empty for another user's */
};

#define CONTROL_CLOSED ((struct control){ .folder_fd = -1, .listen_fd = -1 })

/* "PID.jfr", and the same after the folder. */
struct control_file {
    char name[32];
    char path[PATH_MAX];
};
struct control_file control_file(const struct control *control, const char *extension);

/* The recorder's side. -EBUSY when another one listens for this process. */
MUST_CHECK int control_listen(pid_t pid, struct control *out, struct error *err);
/* The connection of a waiting client, with its request; or -1 at once. */
int control_accept(const struct control *control, enum control_request *request);
/* Replies with a copy of `data_fd`, unless that is negative, and closes both. */
void control_answer(int client, const struct control_reply *reply, int data_fd);
void control_leave_note(const struct control *control, const struct error *note);

/*
 * The client's side: the folder that has something for this process. That is our own, or for root
 * also its user's, where a recording that is running comes first. False when there is none.
 */
MUST_CHECK bool control_find(pid_t pid, struct control *out);
/* *data_fd is the caller's, or -1. -ESRCH, with no message, when no recorder listens. */
MUST_CHECK int control_ask(const struct control *control, enum control_request request,
                           struct control_reply *reply, int *data_fd, struct error *err);
/* Opens PID.jfr or PID.txt to read. A descriptor or -errno. */
MUST_CHECK int control_open(const struct control *control, const char *extension);
void control_remove(const struct control *control, const char *extension);

/* Stops listening, and removes our folder if it is empty. May be called twice. */
void control_close(struct control *control);
