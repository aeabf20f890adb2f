/* Takes a recording to its end for the user: signals, progress, requests, and the closing words. */
#pragma once

#include "recorder/control/control.h"
#include "recorder/session/recording.h"

struct drive {
    struct recording recording;
    struct process jvm;
    char name[256];         /* its main class, once it is started */
    struct control control; /* CONTROL_CLOSED unless the recorder is detached */
    bool spooled;           /* the file is the control folder's, and waits for `stop` */
    bool shows_progress;
    bool explains;
    /* Hashes of the warnings printed, since each file of a loop repeats them. */
    uint64_t warned[64];
    size_t warned_count;
};

/* From now on SIGINT, SIGTERM and SIGHUP end the recording. The third ends the process. */
void drive_catch_signals(void);
bool drive_interrupted(void);

/* Each of these needs `jvm` and an open `recording`, and starts sampling. 0 or -errno. */
MUST_CHECK int drive_attach(struct drive *drive, struct error *err);
/* For an agent that the JVM loaded itself. Waits until the VM is up. Takes over `agent_fd`. */
MUST_CHECK int drive_accept(struct drive *drive, int agent_fd, struct error *err);

/* Records, writes and reports. Returns the exit status. */
int drive_to_end(struct drive *drive);
/* Closes `recording`, `jvm` and `control`. */
void drive_close(struct drive *drive);
