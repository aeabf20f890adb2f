/* everytick [options] PID */
#include "recorder/cli/commands.h"
#include "recorder/cli/drive.h"
#include "recorder/cli/target.h"

enum {
    DEFAULT_SECONDS = 30
};

int command_record(int argc, char **argv)
{
    struct options options;
    int status;
    if (!command_parse(argc, argv, &options, &status))
        return status;
    if (!options.duration_ns && !options.loop_ns)
        options.duration_ns = DEFAULT_SECONDS * NS_PER_S;

    struct error err;
    struct drive drive = {
        .control = CONTROL_CLOSED,
        .shows_progress = !options.quiet,
        .explains = true,
    };
    if (target_open(options.operands[0], &drive.jvm, &err) < 0)
        return command_fail(&err);
    int rc = recording_open(&drive.recording, &options, (uint32_t)drive.jvm.pid, &err);
    if (rc == 0) {
        drive_catch_signals();
        rc = drive_attach(&drive, &err);
    }
    status = rc < 0 ? command_fail(&err) : drive_to_end(&drive);
    drive_close(&drive);
    return status;
}
