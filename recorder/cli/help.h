/* --help, and the words that it shares with the manual, made from the tables. */
#pragma once

#include "common/options/table.h"
#include "common/text/text.h"

struct command {
    const char *name;
    enum option_scope scope;
    size_t least_operands, most_operands;
    const char *operands; /* as the usage line shows them */
    const char *summary;  /* NULL hides the command */
    const char *manual;   /* as for an option */
    bool is_default;      /* its name may be left out */
};

/* `commands` ends with one that has no name. Its first is the default. */
void help_overview(const struct command *commands);
void help_command(const struct command *command);

/* It comes before any command, and so is not in the table. */
extern const struct option_spec VERSION_OPTION;

/* "everytick convert [options] IN..." */
struct text help_usage(const struct command *command);
/* What the manual says of an option, with `code` in backquotes and no last full stop. */
struct text help_manual(const struct option_spec *spec);
/* "Allocations on the Java heap (JDK 11 and later)" */
struct text help_event(const struct event_kind_info *kind);
/* What its interval is: "The time between samples". */
const char *help_interval(const struct event_kind_info *kind);
