/* everytick convert: recordings or collapsed stacks into any output. */
#include "converters/load.h"
#include "converters/truncate.h"
#include "recorder/commands/commands.h"
#include "recorder/output_file.h"

static int convert(struct profile *p, const struct options *options, struct error *err)
{
    struct output_file *file;
    int rc = options->depth_given ? profile_truncate(p, options->depth, err) : 0;
    if (rc == 0)
        rc = output_file_open(options->file, options_format(options), p->pid, &file, err);
    if (rc < 0)
        return rc;
    rc = output_file_write(file, p, options, err);
    output_file_free(file);
    return rc;
}

int command_convert(int argc, char **argv)
{
    struct options options;
    int status;
    if (!command_parse(argc, argv, &options, &status))
        return status;

    struct error err;
    struct profile *p;
    if (profile_load(options.operands, options.operand_count, &p, &err) < 0)
        return command_fail(&err);
    if (convert(p, &options, &err) < 0) {
        status = command_fail(&err);
    } else {
        command_warn(p);
        status = p->partial ? STATUS_PARTIAL : STATUS_DONE;
    }
    profile_free(p);
    return status;
}
