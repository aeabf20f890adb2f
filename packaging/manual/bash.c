/* The functions of scripts/everytick.bash that know the commands and options. */
#include "packaging/manual/parts.h"
#include "recorder/cli/commands.h"

#include <stdio.h>
#include <string.h>

enum {
    LAST_BREAK_COLUMN = 84
};

static void print_commands(void)
{
    struct text names = { 0 };
    for (const struct command *c = COMMANDS + 1; c->name; c++)
        if (c->summary)
            text_add_item(&names, " ", "%s", c->name);
    printf("_everytick_commands() {\n    echo %s\n}\n", names.chars);
}

/* With no command, the name is empty. */
static int print_case(const struct command *c)
{
    return printf("    %s) ", c->is_default ? "''" : c->name);
}

static void print_options(void)
{
    printf("\n_everytick_options() {\n    case $1 in\n");
    for (const struct command *c = COMMANDS; c->name; c++) {
        if (!c->summary)
            continue;
        int column = print_case(c) + (int)strlen("echo");
        printf("echo");
        for (const struct option_spec *spec = OPTION_TABLE; spec->name; spec++) {
            if (!(spec->scopes & c->scope))
                continue;
            if (column > LAST_BREAK_COLUMN)
                column = printf(" \\\n       ");
            column += printf(" --%s", spec->name);
        }
        printf("%s ;;\n", c->is_default ? " --version" : "");
    }
    printf("    esac\n}\n");
}

static void print_operands(void)
{
    printf("\n_everytick_operand() {\n    case $1 in\n");
    for (const struct command *c = COMMANDS; c->name; c++) {
        if (!c->summary)
            continue;
        print_case(c);
        if (c->scope == SCOPE_RUN)
            printf("_everytick_words -- ;;\n");
        else
            printf("_everytick_%s ;;\n", strstr(c->operands, "PID") ? "jvms" : "files");
    }
    printf("    esac\n}\n");
}

static void print_values(void)
{
    printf("\n# Completes the value of an option. Fails if the option takes none.\n"
           "_everytick_value() {\n    case $1 in\n");
    for (const struct option_spec *spec = OPTION_TABLE; spec->name; spec++) {
        if (!spec->value)
            continue;
        printf("    ");
        if (spec->letter)
            printf("-%c | ", spec->letter);
        printf("--%s) ", spec->name);
        struct text words = { 0 };
        for (size_t i = 0; option_value_word(spec, i); i++)
            text_add_item(&words, " ", "%s", option_value_word(spec, i));
        if (spec->takes == TAKES_EVENTS)
            printf("_everytick_events ");
        else if (spec->takes == TAKES_FILE)
            printf("_everytick_files ");
        else if (words.length)
            printf("_everytick_words '%s' ", words.chars);
        printf(";;\n");
    }
    printf("    *) return 1 ;;\n    esac\n    return 0\n}\n");
}

void bash_tables(void)
{
    print_commands();
    print_options();
    print_operands();
    print_values();
}
