/* The text of --help, made from the tables of commands and options. */
#pragma once

#include "common/options/options.h"

struct command {
    const char *name;
    int (*run)(int argc, char **argv);
    enum option_scope scope;
    size_t least_operands, most_operands;
    const char *operands; /* as the usage line shows them */
    const char *summary;  /* NULL hides the command */
};

/* `commands` ends with one that has no name. Its first is the one that needs no name. */
void help_overview(const struct command *commands);
void help_command(const struct command *command);
