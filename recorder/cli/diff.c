/* everytick diff: what changed between two profiles. */
#include "converters/diff/diff.h"
#include "converters/load.h"
#include "profile/truncate.h"
#include "profile/view.h"
#include "recorder/cli/commands.h"
#include "recorder/sinks/output_file.h"

#include <errno.h>

static int load_side(const struct options *options, size_t operand, struct diff_side *side,
                     struct error *err)
{
    side->name = options->operands[operand];
    int rc = profile_load(&options->operands[operand], 1, options, &side->profile, err);
    if (rc == 0 && options->depth_given)
        rc = profile_truncate(side->profile, options->depth, err);
    return rc;
}

static int compare(struct diff_side before, struct diff_side after, const struct options *options,
                   struct error *err)
{
    struct output_file *file;
    enum output_format format = options_format(options);
    int rc = output_file_open(options->file, format, after.profile->pid, &file, err);
    if (rc < 0)
        return rc;
    FILE *out = output_file_begin(file, err);
    rc = out ? output_file_commit(file, diff_write(before, after, format, options, out, err), err)
             : -EIO;
    output_file_free(file);
    return rc;
}

/* Returns the exit status. */
static int diff(struct diff_side before, struct diff_side after, const struct options *options)
{
    struct error err;
    if (compare(before, after, options, &err) < 0)
        return command_fail(&err);
    command_warn_of_input(before.profile);
    command_warn_of_input(after.profile);
    command_warn_of_live(find_census(before.profile) ? after.profile : before.profile, options);
    return before.profile->partial || after.profile->partial ? STATUS_PARTIAL : STATUS_DONE;
}

int command_diff(int argc, char **argv)
{
    struct options options;
    int status;
    if (!command_parse(argc, argv, &options, &status))
        return status;
    if (!format_info(options_format(&options))->can_diff) {
        command_say("diff writes html, text, json or collapsed");
        return STATUS_USAGE;
    }

    struct error err;
    struct diff_side before = { 0 };
    struct diff_side after = { 0 };
    if (load_side(&options, 0, &before, &err) < 0 || load_side(&options, 1, &after, &err) < 0)
        status = command_fail(&err);
    else if (command_check_events(before.profile, &options, &status) &&
             command_check_events(after.profile, &options, &status))
        status = diff(before, after, &options);
    profile_free(before.profile);
    profile_free(after.profile);
    return status;
}
