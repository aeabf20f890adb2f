#include "recorder/commands/commands.h"

#include "recorder/commands/help.h"

#include <ctype.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* name, function, options, least and most operands, usage, summary */
static const struct command COMMANDS[] = {
    { "record", NULL, SCOPE_RECORD, 1, 1, "PID", "record for 30 seconds, or until Ctrl-C" },
    { 0 },
};

static const struct command *find_command(const char *name)
{
    for (const struct command *c = COMMANDS; c->name; c++) {
        if (strcmp(c->name, name) == 0)
            return c;
    }
    return NULL;
}

void command_say(const char *format, ...)
{
    char text[4096];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(text, sizeof text, format, args);
    va_end(args);
    for (char *c = text; *c; c++) {
        if (iscntrl((unsigned char)*c) && *c != '\n')
            *c = '?';
    }
    (void)fprintf(stderr, "everytick: %s\n", text);
}

int command_fail(const struct error *err)
{
    command_say("%s", err->message);
    return STATUS_FAILED;
}

size_t command_warn(const struct profile *p, size_t first)
{
    for (size_t i = first; i < p->warnings.count; i++)
        command_say("warning: %s", profile_text(p, p->warnings.items[i]));
    return p->warnings.count;
}

bool command_parse(int argc, char **argv, struct options *options, int *status)
{
    const struct command *command = find_command(argv[0]);
    const char *name = command == COMMANDS ? "" : command->name;
    const char *space = *name ? " " : "";
    struct error err;
    *status = STATUS_USAGE;
    if (options_parse(command->scope, argc, argv, options, &err) < 0) {
        command_say("%s", err.message);
    } else if (options->help) {
        *status = STATUS_DONE;
        if (command == COMMANDS)
            help_overview(COMMANDS);
        else
            help_command(command);
    } else if (options->operand_count < command->least_operands) {
        command_say("expected %s; see 'everytick %s%s--help'", command->operands, name, space);
    } else if (options->operand_count > command->most_operands) {
        command_say("unexpected argument '%s'; see 'everytick %s%s--help'",
                    options->operands[command->most_operands], name, space);
    } else {
        *status = STATUS_DONE;
        return true;
    }
    return false;
}

int command_main(int argc, char **argv)
{
    /* A limit on file sizes is then reported like a full disk. */
    (void)signal(SIGXFSZ, SIG_IGN);

    const char *first = argc > 1 ? argv[1] : "";
    if (strcmp(first, "--version") == 0 || strcmp(first, "-v") == 0) {
        printf("everytick %s\n", EVERYTICK_VERSION);
        return STATUS_DONE;
    }
    const struct command *command = find_command(first);
    if (command && command->run)
        return command->run(argc - 1, argv + 1);
    help_overview(COMMANDS);
    return STATUS_USAGE;
}
